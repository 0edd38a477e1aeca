/* The calls of rankbench/distributed.h on a comm: its life, its buffers and the allreduce. */
#include <stdio.h>
#include <stdlib.h>

#include "kernels/core/status.h"
#include "kernels/distributed/connection.h"

/* What a program's comm has to itself, where the harness's comms use those of their job. */
struct own_network {
    struct network network; /* first, so that a pointer to it is one to the whole */
    struct gpu gpu;
    struct error error;
};

static rb_status check_communicator(MPI_Comm ranks)
{
    int has_started = 0, has_ended = 0, is_inter = 0;
    MPI_Initialized(&has_started);
    MPI_Finalized(&has_ended);
    if (!has_started || has_ended || ranks == MPI_COMM_NULL)
        return RB_ERROR_COMMUNICATOR;
    MPI_Comm_test_inter(ranks, &is_inter);
    return is_inter ? RB_ERROR_COMMUNICATOR : RB_SUCCESS;
}

/* Ranks with other transports would wait for each other in different calls. */
static rb_status check_options(const struct team *team, const struct rb_comm_options *options)
{
    const unsigned halo = options->halo, allreduce = options->allreduce,
                   algorithm = options->algorithm;
    const unsigned choice =
        ((halo * TRANSPORTS + allreduce) * ALGORITHMS + algorithm) * 2 + options->trusts_arguments;
    const bool is_unknown =
        team_any(team, halo >= TRANSPORTS || allreduce >= TRANSPORTS || algorithm >= ALGORITHMS ||
                           !transport_has(options->allreduce, options->algorithm) ||
                           !(options->timeout_seconds >= 0));
    if (is_unknown || team_any(team, choice < team_max(team, choice)))
        return is_unknown ? RB_ERROR_OPTION : RB_ERROR_RANKS_DIFFER;
    return check_reserved(options->reserved, COUNT_OF(options->reserved));
}

static struct rb_comm *open_comm(struct own_network *own, const struct rb_comm_options *options)
{
    struct network *network = &own->network;
    const struct team *team = &network->job;
    struct error *error = &own->error;
    int device = 0;
    if (!error_from_status(error, status_of_cuda(cudaGetDevice(&device))) &&
        !gpu_describe(device, &own->gpu.info, error))
        gpu_init(&own->gpu, error);
    if (team_agree(team, error) ||
        (team->size > 1 && (transport_check(network, options->halo, team->size, error) ||
                            transport_check(network, options->allreduce, team->size, error))))
        return NULL;
    return comm_open(network, team, &own->gpu, options, error);
}

static void close_network(struct own_network *own, struct rb_comm *comm)
{
    if (comm)
        comm_close(comm);
    scope_close(&own->network.scope);
    gpu_release(&own->gpu);
    MPI_Comm_free(&own->network.job.comm);
    free(own);
}

static void create(struct rb_comm **made, MPI_Comm ranks, const struct rb_comm_options *options,
                   struct error *error)
{
    MPI_Comm duplicate;
    MPI_Comm_dup(ranks, &duplicate);
    MPI_Comm_set_errhandler(duplicate, MPI_ERRORS_ARE_FATAL); /* no call here reads MPI's status */
    const struct team team = team_of(duplicate);
    struct own_network *own = calloc(1, sizeof *own);
    error_from_status(error, check_options(&team, options));
    error_from_status(error, !made ? RB_ERROR_NULL_POINTER
                             : own ? RB_SUCCESS
                                   : RB_ERROR_OUT_OF_MEMORY);
    if (team_agree(&team, error) || !own || !made) {
        free(own);
        MPI_Comm_free(&duplicate);
        return;
    }
    own->network = (struct network){team, &own->gpu};
    struct rb_comm *comm = open_comm(own, options);
    if (team_agree(&team, &own->error) || !comm) {
        *error = own->error;
        close_network(own, comm);
        return;
    }

    comm->clears_error = true;
    *made = comm;
}

rb_status rb_comm_create(struct rb_comm **comm, MPI_Comm ranks,
                         const struct rb_comm_options *options)
{
    const struct rb_comm_options chosen = options ? *options : (struct rb_comm_options){0};
    struct error error = {0};
    if (comm)
        *comm = NULL;
    if (!error_from_status(&error, check_communicator(ranks)))
        create(comm, ranks, &chosen, &error);
    if (error_status(&error) && chosen.message)
        snprintf(chosen.message, chosen.message_size, "%s", error.text);
    return error_to_status(&error);
}

rb_status rb_comm_create_f(struct rb_comm **comm, MPI_Fint ranks,
                           const struct rb_comm_options *options)
{
    const bool is_running = check_communicator(MPI_COMM_SELF) == RB_SUCCESS;
    return rb_comm_create(comm, is_running ? MPI_Comm_f2c(ranks) : MPI_COMM_NULL, options);
}

void rb_comm_destroy(struct rb_comm *comm)
{
    if (!comm)
        return;
    cudaDeviceSynchronize(); /* the caller's streams may still use the comm's buffers */
    close_network((struct own_network *)connection_of(comm)->network, comm);
}

rb_status rb_comm_alloc(struct rb_comm *comm, void **buffer, size_t bytes)
{
    if (buffer)
        *buffer = NULL;
    if (!comm)
        return RB_ERROR_NULL_POINTER;
    comm_enter(comm, comm->gpu->own_streams[STREAM_COMPUTE]);
    error_from_status(comm->error, !buffer                  ? RB_ERROR_NULL_POINTER
                                   : bytes > INT64_MAX / 16 ? RB_ERROR_SIZE
                                                            : RB_SUCCESS);
    if (!comm_agree(comm, NULL, 0) && buffer) {
        struct connection *connection = connection_of(comm);
        connection->allocates_for_any_use = comm->trusts_arguments;
        void *made = comm_alloc(comm, &connection->scope, 1, bytes ? bytes : 1);
        connection->allocates_for_any_use = false;
        *buffer = comm_agree(comm, NULL, 0) ? NULL : made;
    }
    return comm_leave(comm);
}

static rb_status check_allreduce(struct rb_comm *comm, const void *send, const void *receive,
                                 int64_t count, enum rb_type type, enum rb_op op)
{
    if (comm->is_reducing)
        return RB_ERROR_BUSY;
    if (!type_is_real(type) && type != RB_I64)
        return RB_ERROR_TYPE;
    if (op != RB_OP_SUM && op != RB_OP_MIN && op != RB_OP_MAX)
        return RB_ERROR_OP;
    if (count > INT32_MAX)
        return RB_ERROR_SIZE;
    RETURN_IF_FAILED(check_array(send, count, type_size(type)));
    RETURN_IF_FAILED(check_array(receive, count, type_size(type)));
    const size_t bytes = (size_t)count * type_size(type);
    if (send != receive && arrays_overlap(send, bytes, receive, bytes))
        return RB_ERROR_OVERLAP;
    const struct transport *reducer = connection_of(comm)->reducer;
    if (count > 0 && reducer && reducer->is_in_symmetric_heap &&
        !(reducer->is_in_symmetric_heap(send) && reducer->is_in_symmetric_heap(receive)))
        return RB_ERROR_BUFFER;
    return comm->can_capture ? RB_SUCCESS : check_not_capturing(comm->gpu->streams[STREAM_COMPUTE]);
}

rb_status rb_comm_allreduce(struct rb_comm *comm, const void *send, void *receive, int64_t count,
                            enum rb_type type, enum rb_op op, rb_stream stream)
{
    if (!comm)
        return RB_ERROR_NULL_POINTER;
    comm_enter(comm, stream);
    const double alike[] = {(double)count, type, op, send == receive};
    if (comm_accept(comm, check_allreduce(comm, send, receive, count, type, op), alike,
                    COUNT_OF(alike)))
        return comm_leave(comm);
    const enum comm_op combine = op == RB_OP_SUM ? COMM_SUM : op == RB_OP_MIN ? COMM_MIN : COMM_MAX;
    const struct reduction whole = {(void *)send, receive, count, dtype_of_type(type), combine};
    const struct transport *reducer = connection_of(comm)->reducer;
    const bool checks_places =
        combine == COMM_SUM && !comm->trusts_arguments && reducer && reducer->sum_anywhere;
    const int64_t longest = combine == COMM_SUM ? count : COMM_SHORT;
    for (int64_t done = 0; done < count; done += longest) {
        const struct reduction piece = reduction_piece(&whole, done, longest);
        if (checks_places)
            reducer->sum_anywhere(connection_of(comm), &piece);
        else
            comm_allreduce(comm, &piece);
    }
    return comm_leave(comm);
}
