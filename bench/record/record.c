#include "bench/record/record.h"

#include <stdlib.h>
#include <unistd.h>

#include "bench/exit.h"
#include "bench/record/journal.h"
#include "bench/record/manifest.h"
#include "bench/record/repair.h"

#define PLACEMENT_FILE "placement.csv"

static struct csv_reader header_of(const struct record *record, const struct table *table,
                                   struct kept_columns columns)
{
    struct addition scratch;
    table_write_header(table, columns, record->job, record->plan, addition_begin(&scratch));
    return first_row_of(&scratch);
}

/* A file that an earlier release began keeps its columns. */
static struct kept_columns columns_in_folder(const struct record *record, const struct table *table,
                                             struct error *error)
{
    struct csv_reader found = {folder_read(&record->folder, table->file, error)};
    const struct kept_columns newest = {ALL_COLUMNS};
    if (!found.file)
        return newest;
    const bool has_header = csv_read(&found) == CSV_ROW;
    const char *const *later = LATER_PARAMETERS;
    unsigned lacking = 0;
    for (int i = 0; has_header && later[i]; i++)
        lacking |= (unsigned)(csv_find(&found, later[i]) < 0) << i;
    struct csv_reader all = header_of(record, table, (struct kept_columns){ALL_COLUMNS, lacking});
    const bool is_earlier = has_header && found.cell_count >= all.cell_count - table->added_columns;
    const struct kept_columns columns =
        is_earlier ? (struct kept_columns){found.cell_count, lacking} : newest;
    fclose(found.file);
    csv_free(&found);
    csv_free(&all);
    return columns;
}

static int enter_result(void *context, const struct csv_reader *row, struct error *error)
{
    struct record *record = context;
    return case_list_enter(&record->cases, &record->results_header, row, error) ? -1 : 1;
}

/* A table with several rows for a case. */
struct details {
    struct case_list *cases;
    const struct table *table;
    struct csv_reader header;
};

static int keep_if_finished(void *context, const struct csv_reader *row, struct error *error)
{
    const struct details *details = context;
    struct case_state *state = case_list_find(details->cases, csv_cell(row, 0));
    if (!state || !state->finished)
        return 0;
    const bool is_link = details->table == &tables[TABLE_LINKS];
    return is_link && case_enter_link_row(state, &details->header, row, error) ? -1 : 1;
}

static int recover(struct record *record, struct error *error)
{
    for (int i = 0; i < TABLE_COUNT; i++)
        record->columns[i] = columns_in_folder(record, &tables[i], error);
    record->results_header =
        header_of(record, &tables[TABLE_RESULTS], record->columns[TABLE_RESULTS]);
    const struct repair results = {tables[TABLE_RESULTS].file, &record->results_header,
                                   enter_result, record};
    if (error_status(error) || repair_csv(&record->folder, &results, error))
        return -1;
    for (const struct table *table = tables; table < &tables[TABLE_RESULTS]; table++) {
        struct details details = {&record->cases, table,
                                  header_of(record, table, record->columns[table - tables])};
        repair_csv(&record->folder,
                   &(struct repair){table->file, &details.header, keep_if_finished, &details},
                   error);
        csv_free(&details.header);
        if (error_status(error))
            return -1;
    }
    struct addition scratch;
    job_write_placement(record->job, addition_begin(&scratch), true, 0);
    struct csv_reader header = first_row_of(&scratch);
    repair_csv(&record->folder, &(struct repair){PLACEMENT_FILE, &header}, error);
    csv_free(&header);
    return error_status(error) ? -1 : journal_count_kills(&record->folder, &record->cases, error);
}

static bool lacks(const struct record *record, const char *file)
{
    return faccessat(record->folder.directory, file, F_OK, 0) != 0;
}

/* Appends an entry's rows, or none for NULL, after the header if the file is due and missing. */
static int append(const struct record *record, const struct table *table, const struct entry *entry,
                  struct error *error)
{
    const bool has_rows = entry && table->row_count(entry) > 0;
    const struct kept_columns columns = record->columns[table - tables];
    struct addition addition;
    FILE *file = addition_begin(&addition);
    if ((has_rows || !table->on_demand) && lacks(record, table->file))
        table_write_header(table, columns, record->job, record->plan, file);
    if (has_rows)
        table_write_rows(table, columns, entry, file);
    return folder_append(&record->folder, table->file, &addition, error);
}

static int begin_attempt(struct record *record, yaml_document_t *manifest, struct error *error)
{
    record->attempt = manifest_add_attempt(manifest, &record->folder, record->job, error);
    if (record->attempt < 0)
        return -1;
    struct addition addition;
    job_write_placement(record->job, addition_begin(&addition), lacks(record, PLACEMENT_FILE),
                        record->attempt);
    return folder_append(&record->folder, PLACEMENT_FILE, &addition, error);
}

int record_open(struct record *record, const struct job *job, const struct plan *plan,
                const struct record_options *options, struct error *error)
{
    *record = (struct record){job, plan};
    case_list_init(&record->cases, plan);
    yaml_document_t manifest;
    if (folder_open(&record->folder, options->out, plan->name, options->resume, error))
        return -1;
    inputs_open(&record->inputs, plan);
    if (manifest_open(&manifest, &record->folder, job, plan, &record->inputs, options->arguments,
                      error))
        return -1;
    if (recover(record, error) == 0 && record->cases.finished < plan->count)
        begin_attempt(record, &manifest, error);
    yaml_document_delete(&manifest);
    for (int i = 0; i < TABLE_COUNT && !error_status(error); i++)
        append(record, &tables[i], NULL, error);
    return error_status(error);
}

void record_close(struct record *record)
{
    folder_close(&record->folder);
    inputs_close(&record->inputs);
    case_list_free(&record->cases);
    csv_free(&record->results_header);
}

int record_case(struct record *record, const struct plan_case *planned,
                const struct measurement *measurement, struct error *error)
{
    const struct entry entry = {record->job, record->plan, planned, measurement, record->attempt};
    if (inputs_check_case(&record->inputs, planned, error))
        return -1;
    for (int i = 0; i < TABLE_COUNT; i++)
        if (append(record, &tables[i], &entry, error))
            return -1;

    /* The case list learns of a case from its row, be that from this attempt or an earlier one. */
    struct addition scratch;
    table_write_rows(&tables[TABLE_RESULTS], record->columns[TABLE_RESULTS], &entry,
                     addition_begin(&scratch));
    struct csv_reader row = first_row_of(&scratch);
    const int status = case_list_enter(&record->cases, &record->results_header, &row, error);
    csv_free(&row);
    struct case_state *state = case_list_find(&record->cases, planned->id);
    for (int64_t i = 0; i < measurement->link_count; i++)
        case_enter_link(state, (double)measurement->links[i].bytes, measurement->links[i].time_us);
    return status;
}
