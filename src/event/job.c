#include "event/job.h"

#include <inttypes.h>
#include <stdlib.h>

#include "event/key.h"

const char *const pfw_process_role_names[] = {"rank", "worker", "stage", "monitor"};

static void free_lists(pfw_map *map)
{
    for (size_t i = 0; i < map->count; i++)
        pfw_buf_free(PFW_VALUE(map->entries[i], pfw_buf));
    pfw_map_free(map);
}

void pfw_job_free(pfw_job_model *job)
{
    if (!job)
        return;
    pfw_buf_free(&job->processes);
    pfw_buf_free(&job->runs);
    pfw_buf_free(&job->folders);
    pfw_buf_free(&job->usages);
    pfw_map_free(&job->by_id);
    pfw_map_free(&job->thread_names);
    pfw_map_free(&job->mounts);
    free_lists(&job->renames);
    free_lists(&job->opens);
    pfw_arena_free(&job->arena);
    free(job);
}

void pfw_process_id_key(pfw_buf *key, pfw_value host, pfw_value pid)
{
    key->size = 0;
    pfw_key_add(key, host, PFW_KEY_HASH);
    pfw_key_add(key, pid, PFW_KEY_NUMERIC);
}

const pfw_job_process *pfw_job_find(const pfw_job_model *job, pfw_text key, int64_t rank,
                                    int64_t time)
{
    const pfw_entry *entry = pfw_map_find(&job->by_id, key);
    if (!entry)
        return NULL;
    const pfw_job_process *all = PFW_JOB_PROCESSES(job);
    pfw_lives lives = *PFW_VALUE(entry, pfw_lives);
    uint32_t later = lives.first; /* becomes the first that starts after the time */
    for (uint32_t end = lives.end; later < end;) {
        uint32_t middle = later + (end - later) / 2;
        if (all[middle].start <= time)
            later = middle + 1;
        else
            end = middle;
    }
    for (uint32_t i = later; i-- > lives.first;)
        if (all[i].recorded_rank == rank)
            return &all[i];
    for (uint32_t i = later; i < lives.end; i++)
        if (all[i].recorded_rank == rank)
            return &all[i];
    return &all[later - (later > lives.first)];
}

/* One that was killed may have left no events, and counts for the run before it. */
bool pfw_usage_is_in_run(const pfw_job_model *job, const pfw_kernel_usage *usage, size_t run)
{
    size_t count = PFW_JOB_RUN_COUNT(job);
    return !run || run > count ||
           ((run == 1 || usage->end >= PFW_JOB_RUNS(job)[run - 1].start) &&
            (run == count || usage->end < PFW_JOB_RUNS(job)[run].start));
}

int64_t pfw_exit_code(const pfw_job_model *job, size_t run)
{
    int64_t code = 0;
    for (size_t i = 0; i < PFW_LENGTH(&job->usages, pfw_kernel_usage *); i++) {
        const pfw_kernel_usage *usage = PFW_ITEMS(&job->usages, const pfw_kernel_usage *)[i];
        code = pfw_usage_is_in_run(job, usage, run) ? PFW_MAX(code, usage->exit_code) : code;
    }
    return code;
}

int64_t pfw_idle_time(const pfw_job_model *job, int64_t start, int64_t end)
{
    int64_t idle = 0;
    for (size_t i = 1; i < PFW_JOB_RUN_COUNT(job); i++) {
        int64_t from = PFW_MAX(start, PFW_JOB_RUNS(job)[i - 1].end), length;
        int64_t to = PFW_MIN(end, PFW_JOB_RUNS(job)[i].start);
        if (to > from && (__builtin_sub_overflow(to, from, &length) ||
                          __builtin_add_overflow(idle, length, &idle)))
            return INT64_MAX;
    }
    return idle;
}

/* Takes the next word off a command. */
static pfw_text next_word(pfw_text *command)
{
    const char *start = command->data, *end = start + command->size;
    const char *space = memchr(start, ' ', command->size);
    *command = pfw_text_between(space ? space + 1 : end, end);
    return pfw_text_between(start, space ? space : end);
}

static pfw_text without_directories(pfw_text word)
{
    const char *slash = word.size > 1 ? memrchr(word.data, '/', word.size - 1) : NULL;
    return slash ? pfw_text_between(slash + 1, word.data + word.size) : word;
}

static pfw_text as_typed(pfw_text word)
{
    return pfw_text_starts(word, "./") ? (pfw_text){word.data + 2, word.size - 2} : word;
}

pfw_text pfw_program_of(const pfw_job_process *process)
{
    pfw_text rest = process->command;
    if (!rest.size)
        return pfw_text_starts(process->name, "DEFAULT") ? pfw_text_of("") : process->name;
    pfw_text first = next_word(&rest), name = without_directories(first);
    if (!pfw_text_starts(name, "python") && !pfw_text_among(name, "sh bash"))
        return as_typed(first);
    for (bool is_wrapped = false; rest.size;) {
        pfw_text word = next_word(&rest);
        if (is_wrapped && !pfw_text_ends(word, ".py"))
            continue;
        if (pfw_text_among(word, "cProfile profile pdb trace coverage"))
            is_wrapped = true;
        else if (rest.size && pfw_text_among(word, "-X -W -o"))
            (void)next_word(&rest);
        else if (word.size && *word.data != '-')
            return as_typed(word);
        else if (!pfw_text_starts(word, "--") && pfw_text_ends(word, "c"))
            break;
    }
    return process->command;
}

void pfw_put_short_command(pfw_text command, pfw_buf *out)
{
    enum { LONGEST = 40 };
    size_t start = out->size;
    while (command.size) {
        pfw_text text = without_directories(next_word(&command));
        bool is_first = out->size == start;
        if (is_first && command.size && *command.data != '-' && pfw_text_starts(text, "python"))
            continue;
        if (!is_first && out->size - start + text.size >= LONGEST) {
            pfw_buf_string(out, " ...");
            return;
        }
        pfw_buf_add(out, " ", !is_first);
        pfw_buf_add(out, text.data, PFW_MIN(text.size, (size_t)2 * LONGEST));
    }
}

void pfw_describe_process(const pfw_job_model *job, const pfw_job_process *process, pfw_buf *out)
{
    const pfw_job_process *owner = &PFW_JOB_PROCESSES(job)[process->owner];
    pfw_buf_string(out, owner == process       ? ""
                        : !process->is_track   ? "worker of "
                        : process->uses_device ? "GPU of "
                                               : "profiler of ");
    if (owner->rank >= 0)
        pfw_buf_printf(out, "rank %" PRId64, owner->rank);
    else if (owner->command.size)
        pfw_put_short_command(owner->command, out);
    else if (owner->name.size)
        pfw_buf_text(out, owner->name);
    else
        pfw_buf_string(out, owner->role == PFW_IS_MONITOR ? "monitor"
                            : owner != process            ? "a rank"
                                                          : "");
}
