/* replay.c - runs a fuzz target on the files that it is given, in any build. */
#include <stdio.h>
#include <stdlib.h>

#include "fuzz.h"

/* The input gets a block of its own size, so that a sanitizer sees a read past it. */
static bool replay(const char *path)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        return false;
    long size = fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
    uint8_t *data = size > 0 ? malloc((size_t)size) : NULL;
    bool is_read = data && fseek(file, 0, SEEK_SET) == 0 && fread(data, (size_t)size, 1, file) == 1;
    if (is_read)
        LLVMFuzzerTestOneInput(data, (size_t)size);
    free(data);
    return fclose(file) == 0 && is_read;
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        if (!replay(argv[i])) {
            fprintf(stderr, "cannot read %s\n", argv[i]);
            return 1;
        }
    }
    return argc > 1 ? 0 : 1;
}
