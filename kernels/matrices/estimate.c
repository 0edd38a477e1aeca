#include "kernels/matrices/estimate.h"

#include "kernels/matrices/files/market.h"
#include "kernels/matrices/generator.h"

struct matrix_shape matrix_estimate(const struct matrix_spec *spec)
{
    if (!spec->path) {
        const struct generator_plan plan = generator_make_plan(spec);
        return (struct matrix_shape){plan.rows, plan.columns, generator_estimate(&plan)};
    }
    struct error gone = {ERROR_NONE}; /* opening the file will report it */
    const struct file_facts *facts = file_cache_facts(
        spec->cache, spec->path, spec->transpose ? FILE_TRANSPOSED : FILE_AS_STORED, &gone);
    if (!facts)
        return (struct matrix_shape){0};
    return spec->transpose ? matrix_shape_transposed(facts->shape) : facts->shape;
}
