/* run.yaml, which describes a run. The first attempt writes it, and later ones must match it and
 * add themselves. */
#pragma once

#include "bench/place/job.h"
#include "bench/record/folder.h"
#include "bench/record/inputs.h"

/* Gives the folder's manifest if it describes this run, or a new one if there is none. After a
 * success, yaml_document_delete is due. */
int manifest_open(yaml_document_t *manifest, const struct folder *folder, const struct job *job,
                  const struct plan *plan, const struct inputs *inputs, char *const *arguments,
                  struct error *error);

/* Saves the manifest with one more attempt, and returns that attempt's number or -1. It leaves
 * the document empty. */
int manifest_add_attempt(yaml_document_t *manifest, const struct folder *folder,
                         const struct job *job, struct error *error);
