/* job.h - this process as a rank of an MPI job. No other file calls MPI. */
#ifndef MPI_JOB_H
#define MPI_JOB_H

#include <pfw/team.h>
#include <stdbool.h>

/* Joins the job. From here on only rank 0 prints. NULL if it has reported a failure. */
const pfw_team *job_start(int *argc, char ***argv);

/* Collective. Whether all ranks were started with the same words, which end in NULL. */
bool job_has_same_words(const char *program, char *const *words);

/* Collective, wherever in its work a rank has stopped. Returns the exit code of this process:
 * on rank 0 that of the job, and elsewhere 0, since a launcher may kill the job at the first
 * other. With `traffic`, rank 0 says how many bytes each rank exchanged. */
int job_end(int code, bool traffic);

#endif
