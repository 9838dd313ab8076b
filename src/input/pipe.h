/*
 * pipe.h - input that arrives once, read as if it were a file.
 *
 * What was read is copied to an unnamed temporary file, so that a second reader
 * can start from the beginning, even while the first is under way.
 */
#ifndef PFW_INPUT_PIPE_H
#define PFW_INPUT_PIPE_H

#include "base/threads.h"
#include "input/files.h"

typedef struct pfw_pipe pfw_pipe;

/* A file that a call reads. */
typedef struct {
    pfw_file *file;
    pfw_pipe *pipe; /* if the file is one */
    size_t number;  /* among the inputs of the current call */
} pfw_input;

/* NULL if out of memory. Nothing is opened until the first read. */
pfw_pipe *pfw_pipe_new(const pfw_file *file);
void pfw_pipe_free(pfw_pipe *pipe);

/* Stops copying: nobody will need to look back. */
void pfw_pipe_forget(pfw_pipe *pipe);

/* Reads what is there at offset, up to *size, and sets *size; 0 is the end.
 * If idle is not NULL, gives up and sets it when nothing comes for a moment. */
pfw_status pfw_pipe_read(pfw_pipe *pipe, uint64_t offset, char *to, size_t *size, bool *idle,
                         const pfw_stop *stop, pfw_error *err);

#endif
