/*
 * cache.h - the user's private cache, for indexes that no one asked for.
 *
 *   CACHE/run-HASH/path        the run's directory; its time is that of the last use
 *                 /too-large   the limit and the estimate with which the run did not fit
 *                 /pfw-v4/     a store
 *                 /timeline-*  in place of a store; see ops/timeline/open.c
 */
#ifndef PFW_INDEX_STORE_CACHE_H
#define PFW_INDEX_STORE_CACHE_H

#include "index/store/lock.h"

typedef struct {
    char directory[PATH_MAX]; /* empty if the user has no cache */
    uint64_t limit;
} pfw_cache;

/* Reads the environment, and touches no file. It fails only for a bad PFW_CACHE_SIZE. */
pfw_status pfw_cache_locate(pfw_cache *cache, pfw_error *err);

/* The folder of a run's store. False if the cache is not safe to use. */
bool pfw_cache_store_folder(const pfw_cache *cache, const char *home, char folder[PATH_MAX]);

/* Creates the cache and a run's folder in it. Fails with PFW_ENOTFOUND, and no message, if the user
 * can have no cache there. */
pfw_status pfw_cache_add_run(const pfw_cache *cache, const pfw_store_place *place, pfw_error *err);

void pfw_cache_note_use(const pfw_store_place *place);

/* What the index of a file may be expected to take. */
uint64_t pfw_cache_estimate(const pfw_file *file);

/* Whether there is no point in trying, for traces with that estimate. */
bool pfw_cache_is_too_small(const pfw_cache *cache, const pfw_store_place *place,
                            uint64_t estimate);
void pfw_cache_note_too_small(const pfw_cache *cache, const pfw_store_place *place,
                              uint64_t estimate);

/* A build may write this much between two calls of pfw_cache_trim. */
enum { PFW_CACHE_STEP = 64 << 20 };

/* Evicts the least recently used runs until `room` more bytes fit. */
void pfw_cache_trim(const pfw_cache *cache, uint64_t room);

typedef struct {
    const char *folder, *path;
    uint64_t bytes;
    int64_t used_ns;
} pfw_cached_run;

typedef struct {
    pfw_buf runs; /* of pfw_cached_run, the most recently used first */
    uint64_t bytes;
    pfw_arena arena;
} pfw_cache_list;

/* Fills a zeroed list, which the caller frees even after a failure. */
pfw_status pfw_cache_list_runs(const pfw_cache *cache, pfw_cache_list *list, pfw_error *err);
void pfw_cache_list_free(pfw_cache_list *list);

/* `waiting` is as for pfw_lock_take. */
pfw_status pfw_cache_evict(const pfw_cached_run *run, const pfw_waiting *waiting, pfw_error *err);

#endif
