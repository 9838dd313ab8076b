#include "reshape/finished.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "input/provenance.h"
#include "input/sniff.h"

pfw_status pfw_note_finish_signs(pfw_finish_signs *signs, pfw_text block, pfw_error *err)
{
    static const char key[] = "\"traceEvents\"";
    pfw_text text = pfw_text_trim(block);
    if (block.size)
        signs->ends_line = pfw_text_ends(block, "\n");
    if (!text.size)
        return PFW_OK;
    if (!signs->has_begun)
        signs->is_one_object = *text.data == '{' && memmem(text.data, text.size, key, strlen(key));
    signs->has_begun = true;
    const char *end = text.data + text.size, *newline = memrchr(text.data, '\n', text.size);
    pfw_text last = pfw_text_trim(newline ? pfw_text_between(newline, end) : text);
    /* A line that is a whole record closes nothing, and one that is cut may end in anything. */
    bool is_record = newline && *last.data == '{';
    signs->is_closed = is_record ? pfw_text_ends(last, "}]") || pfw_text_ends(last, "}]}")
                                 : end[-1] == (signs->is_one_object ? '}' : ']');
    PFW_TRY(pfw_count_tracer_events(block, "start", &signs->starts, err));
    return pfw_count_tracer_events(block, "end", &signs->ends, err);
}

/* The kernel refuses a read lease while a process of this node has the file open for writing. */
static bool is_open_for_writing(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    /* A broken lease sends a signal, so choose one that is ignored by default. */
    bool is_open =
        fcntl(fd, F_SETSIG, SIGURG) == 0 && fcntl(fd, F_SETLEASE, F_RDLCK) != 0 && errno == EAGAIN;
    close(fd);
    return is_open;
}

const char *pfw_why_unfinished(const pfw_finish_signs *signs, const char *path)
{
    bool has_ended = signs->ends && signs->ends >= signs->starts && signs->ends_line;
    if (!signs->is_closed && !has_ended && !pfw_is_own_result(path))
        return "it has neither a closing ] nor the end event of each process";
    return is_open_for_writing(path) ? "a process has it open for writing" : NULL;
}
