/*
 * Buffers that NCCL moves without a copy through its own. One that has the same size on all ranks
 * is a symmetric window, in which NCCL's fastest collectives read and write the peers' memory.
 * Any other is registered by its rank alone: those are halos, and sends do not need windows.
 */
#include "kernels/distributed/communicator_nccl.h"

#ifdef REGISTERS_BUFFERS

enum { DETOUR_BYTES = 16 << 20 };

struct registered_buffer {
    struct gpu *gpu;
    struct communicator *communicator;
    size_t bytes;
    void *memory, *registration;

    void *window;
    int64_t place; /* of its first byte among those of all windows; the same on every rank */
    struct registered_buffer *older_window;
};

#ifdef NCCL_WIN_COLL_SYMMETRIC
/* The library that is loaded may be older than the header. */
#pragma weak ncclCommWindowRegister
#pragma weak ncclCommWindowDeregister

/* Collective. Where NCCL has no windows, it fails or gives NULL, depending on its version. */
static void *register_window(const struct registered_buffer *buffer)
{
    ncclWindow_t window = NULL;
    const bool is_made =
        ncclCommWindowRegister &&
        ncclCommWindowRegister(buffer->communicator->nccl, buffer->memory, buffer->bytes, &window,
                               NCCL_WIN_COLL_SYMMETRIC) == ncclSuccess;
    return is_made ? window : NULL;
}

static void deregister_window(const struct registered_buffer *buffer, void *window)
{
    NCCL_TRY(buffer->gpu, ncclCommWindowDeregister(buffer->communicator->nccl, window));
}
#else
#define register_window(buffer) NULL
#define deregister_window(buffer, window) (void)0
#endif

/* Collective: the buffer becomes a window on all ranks, or on none. */
static void try_window(const struct team *team, struct registered_buffer *buffer)
{
    struct communicator *communicator = buffer->communicator;
    void *window = register_window(buffer);
    communicator->avoids_windows = team_any(team, !window);
    if (communicator->avoids_windows) {
        if (window)
            deregister_window(buffer, window);
        return;
    }
    buffer->window = window;
    buffer->place = communicator->window_bytes;
    buffer->older_window = communicator->newest_window;
    communicator->window_bytes += (int64_t)buffer->bytes;
    communicator->newest_window = buffer;
}

static void release(void *object)
{
    const struct registered_buffer *buffer = object;
    struct gpu *gpu = buffer->gpu;
    /* Unlike cudaFree, ncclMemFree does not wait for the GPU. */
    gpu_synchronize(gpu, STREAM_COMM);
    gpu_synchronize(gpu, STREAM_COMPUTE);
    if (buffer->window) {
        struct registered_buffer **link = &buffer->communicator->newest_window;
        while (*link != buffer)
            link = &(*link)->older_window;
        *link = buffer->older_window;
        deregister_window(buffer, buffer->window);
    }
    if (buffer->registration)
        NCCL_TRY(gpu, ncclCommDeregister(buffer->communicator->nccl, buffer->registration));
    NCCL_TRY(gpu, ncclMemFree(buffer->memory));
    gpu->freed_bytes += buffer->bytes;
}

/* Both kinds of registration need memory from NCCL's allocator. */
static struct registered_buffer *allocate(struct connection *connection, struct scope *scope,
                                          size_t bytes)
{
    struct registered_buffer *buffer = scope_new(scope, sizeof *buffer);
    if (!buffer)
        return NULL;
    *buffer = (struct registered_buffer){connection->comm.gpu, communicator_of(connection), bytes};
    if (ncclMemAlloc(&buffer->memory, bytes) == ncclSuccess)
        return scope_defer(scope, release, buffer);
    error_set(error_with(scope->error, RB_ERROR_OUT_OF_MEMORY),
              "out of GPU memory: NCCL could not allocate %.4g GB more", (double)bytes / 1e9);
    return NULL;
}

static bool is_alike_on_all(const struct team *team, int64_t first, int64_t second)
{
    int64_t extremes[] = {first, -first, second, -second};
    MPI_Allreduce(MPI_IN_PLACE, extremes, COUNT_OF(extremes), MPI_INT64_T, MPI_MAX, team->comm);
    return extremes[0] == -extremes[1] && extremes[2] == -extremes[3];
}

void *nccl_alloc(struct connection *connection, struct scope *scope, size_t bytes)
{
    struct registered_buffer *buffer = allocate(connection, scope, bytes);
    const bool is_symmetric = !communicator_of(connection)->avoids_windows &&
                              !connection->allocates_for_any_use &&
                              is_alike_on_all(connection->team, (int64_t)bytes, buffer != NULL);
    if (!buffer)
        return NULL;
    if (is_symmetric)
        try_window(connection->team, buffer);
    if (!buffer->window)
        NCCL_TRY(buffer->gpu, ncclCommRegister(nccl_of(connection), buffer->memory, bytes,
                                               &buffer->registration));
    return buffer->memory;
}

/* -1 outside all windows. */
static int64_t place_of(const struct communicator *communicator, const void *memory)
{
    for (const struct registered_buffer *buffer = communicator->newest_window; buffer;
         buffer = buffer->older_window) {
        const uintptr_t offset = (uintptr_t)memory - (uintptr_t)buffer->memory;
        if (offset < buffer->bytes)
            return buffer->place + (int64_t)offset;
    }
    return -1;
}

/* For a buffer in a window, NCCL takes the same place on every other rank, and does not check it.
 * So buffers that lie at different places are copied to memory that is in no window. */
void nccl_sum_anywhere(struct connection *connection, const struct reduction *reduction)
{
    struct rb_comm *comm = &connection->comm;
    struct communicator *communicator = communicator_of(connection);
    if (is_alike_on_all(connection->team, place_of(communicator, reduction->sendbuf),
                        place_of(communicator, reduction->recvbuf))) {
        comm_allreduce(comm, reduction);
        return;
    }
    if (!communicator->detour)
        communicator->detour = scope_alloc(&connection->network->scope, comm->gpu, 1, DETOUR_BYTES);
    if (team_agree(connection->team, comm->error))
        return;
    const int64_t longest = DETOUR_BYTES / (int64_t)dtype_size(reduction->dtype);
    for (int64_t done = 0; done < reduction->count; done += longest) {
        const struct reduction piece = reduction_piece(reduction, done, longest);
        struct reduction moved = piece;
        moved.sendbuf = moved.recvbuf = communicator->detour;
        memory_copy(comm->gpu, moved.sendbuf, piece.sendbuf, reduction_bytes(&piece));
        comm_allreduce(comm, &moved);
        memory_copy(comm->gpu, piece.recvbuf, moved.recvbuf, reduction_bytes(&piece));
    }
}
#endif
