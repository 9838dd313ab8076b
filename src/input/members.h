/*
 * members.h - inflating the later members of a gzip file on threads that have nothing else to do.
 *
 * A *batch* is some whole members, found by their headers. It counts only if each is beyond doubt:
 * it ends where the next begins, and has the right checksum. Anything else is left to the source,
 * which reads in order and knows what to make of damage.
 */
#ifndef PFW_INPUT_MEMBERS_H
#define PFW_INPUT_MEMBERS_H

#include "base/buf.h"

/* Threads may share it. */
typedef struct pfw_members pfw_members;

/* It duplicates the descriptor. NULL if that or memory is lacking. */
pfw_members *pfw_members_new(int fd, uint64_t file_size, unsigned threads);
void pfw_members_free(pfw_members *members); /* accepts NULL */

/* For idle threads: whether there may be a batch to inflate, and inflating one. */
bool pfw_members_have_work(pfw_members *members);
void pfw_members_help(pfw_members *members);

typedef struct {
    pfw_text disk, text;
} pfw_member_batch;

/* For the source, at the start of each member that it has not been given. Returns whether a batch
 * starts there. That lasts until the next call. */
bool pfw_members_take(pfw_members *members, uint64_t offset, pfw_member_batch *batch);

#endif
