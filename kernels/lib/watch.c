#include "kernels/lib/checks.h"

#include <omp.h>
#include <stdlib.h>

#include "kernels/lib/arrays.h"

enum { PARALLEL_BYTES = 1 << 18 };

size_t guard_bytes(void)
{
    const char *no_guards = getenv("RANKBENCH_NO_GUARDS");
    return no_guards && *no_guards ? 0 : MAX_GUARD_BYTES;
}

static size_t guarded_bytes(size_t bytes)
{
    return __builtin_add_overflow(bytes, 2 * guard_bytes(), &bytes) ? SIZE_MAX : bytes;
}

void watch(struct trial *trial, struct watched buffer)
{
    if (!trial->watch.sum)
        trial->watch.sum = scope_alloc(trial->scope, trial->gpu, 1, sizeof(uint64_t));
    buffer.next = trial->watch.newest;
    struct watched *copy = scope_copy(trial->scope, HOST, &buffer, 1, sizeof buffer);
    if (copy && buffer.memory)
        trial->watch.newest = copy;
}

static void *watch_block(struct trial *trial, struct watched buffer, void *block)
{
    buffer.memory =
        memory_guard(trial->gpu, block, buffer.bytes, guard_bytes(), FILLER_BYTES[buffer.filler]);
    watch(trial, buffer);
    return buffer.memory;
}

void *watch_alloc(struct trial *trial, struct watched buffer)
{
    return watch_block(trial, buffer,
                       scope_alloc(trial->scope, trial->gpu, 1, guarded_bytes(buffer.bytes)));
}

void *watch_alloc_comm(struct trial *trial, struct watched buffer)
{
    return watch_block(trial, buffer,
                       comm_alloc(trial->comm, trial->scope, 1, guarded_bytes(buffer.bytes)));
}

/* This may be the first write to a page, which puts it on the NUMA node of the thread. So the
 * host's threads take even parts, as in a kernel. */
static void poison(struct gpu *gpu, const struct watched *buffer)
{
#pragma omp parallel if (!gpu && buffer->bytes > PARALLEL_BYTES)
    {
        const struct span own =
            span_part((int64_t)buffer->bytes, omp_get_num_threads(), omp_get_thread_num());
        memory_set(gpu, (char *)buffer->memory + own.first, FILLER_BYTES[buffer->filler],
                   (size_t)own.count);
    }
}

void watch_poison(const struct trial *trial, unsigned roles)
{
    for (const struct watched *buffer = trial->watch.newest; buffer; buffer = buffer->next)
        if (buffer->role & roles && buffer->bytes > 0)
            poison(trial->gpu, buffer);
}

static uint64_t fingerprint_on_host(struct words words)
{
    uint64_t sum = 0;
#pragma omp parallel for schedule(static) reduction(+ : sum) if (words.count * words.size > PARALLEL_BYTES)
    for (int64_t i = 0; i < words.count; i++)
        sum += fingerprint_term(words, i);
    return sum;
}

void watch_add_fingerprint(const struct trial *trial, unsigned roles, uint64_t *sum)
{
    for (const struct watched *buffer = trial->watch.newest; buffer; buffer = buffer->next) {
        if (!(buffer->role & roles) || buffer->bytes == 0)
            continue;
        const struct words words = words_of(buffer->memory, buffer->bytes);
        if (trial->gpu)
            fingerprint_on_gpu(words, sum);
        else
            *sum += fingerprint_on_host(words);
    }
}

uint64_t watch_fingerprint(const struct trial *trial, unsigned roles)
{
    uint64_t sum = 0;
    if (!trial->watch.sum)
        return sum;
    memory_set(trial->gpu, trial->watch.sum, 0, sizeof sum);
    watch_add_fingerprint(trial, roles, trial->watch.sum);
    memory_read(trial->gpu, &sum, trial->watch.sum, sizeof sum);
    return sum;
}

static bool is_written(const struct trial *trial, const char *guard, enum filler filler)
{
    unsigned char bytes[MAX_GUARD_BYTES];
    const size_t count = guard_bytes();
    memory_read(trial->gpu, bytes, guard, count);
    unsigned char changed = 0;
    for (size_t i = 0; i < count; i++)
        changed |= bytes[i] ^ FILLER_BYTES[filler];
    return changed;
}

void watch_require_guards(const struct trial *trial, struct outcome *outcome)
{
    const char *side = NULL, *name = NULL;
    for (const struct watched *buffer = trial->watch.newest; buffer && !side;
         buffer = buffer->next) {
        const char *memory = buffer->memory;
        name = buffer->name;
        if (name && is_written(trial, memory + buffer->bytes, buffer->filler))
            side = "past the end";
        else if (name && is_written(trial, memory - guard_bytes(), buffer->filler))
            side = "before the start";
    }
    outcome_reject_ranks(outcome, trial, side != NULL, "it wrote %s of %s", side ? side : "",
                         side ? name : "");
}
