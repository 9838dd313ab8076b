/* A whole file, gzip or not, through the public API: all JSON that comes out is valid. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "fuzz.h"

static int collect(void *user, const char *data, size_t size)
{
    pfw_buf_add(user, data, size);
    return 0;
}

/* The output is wrapped in up to three more levels than its records had. */
static void check_json(pfw_buf *out)
{
    pfw_buf members = {0};
    const char *start = pfw_buf_view(out).data, *end = start + out->size;
    for (const char *p = start; (p = pfw_skip_space(p, end)) < end;) {
        pfw_object object;
        pfw_json_status status = pfw_json_read(pfw_text_between(p, end), &members, &object);
        if (status == PFW_JSON_TOO_DEEP)
            break;
        CHECK(status == PFW_JSON_OK);
        p += object.size;
    }
    pfw_buf_free(&members);
    out->size = 0;
}

static void run(pfw_trace *trace, unsigned choice, pfw_buf *out)
{
    pfw_output output = {.struct_size = sizeof output, .write = collect, .user = out};
    pfw_view_options view = PFW_INIT(pfw_view_options);
    pfw_filter filter = PFW_INIT(pfw_filter);
    const char *fields = "name,ts,te,rank,fname,hostname,bytes,io_kind,args";
    if (choice == 0) {
        output.format = PFW_FORMAT_JSON;
        CHECK(pfw_validate(trace, &output, NULL, NULL) == PFW_OK);
    } else if (choice == 1) {
        output.format = PFW_FORMAT_NDJSON;
        (void)pfw_count_by(trace, NULL, fields, &output, NULL);
    } else {
        output.format = choice == 2 ? PFW_FORMAT_CHROME : PFW_FORMAT_NDJSON;
        view.sort = choice == 3 ? "dur" : NULL;
        view.fields = choice == 3 ? fields : NULL;
        filter.query = choice == 4 ? "dur > 5 or not fname like '*a'" : NULL;
        if (pfw_view(trace, &filter, &view, &output, NULL, NULL) != PFW_OK)
            out->size = 0;
    }
    check_json(out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int fd = memfd_create("trace", 0);
    CHECK(fd >= 0 && pfw_write_all(fd, data, size) == 0);
    char name[32];
    (void)snprintf(name, sizeof name, "/proc/self/fd/%d", fd);
    pfw_options options = {
        .struct_size = sizeof options, .threads = 1, .index_mode = PFW_INDEX_OFF};
    pfw_trace *trace;
    CHECK(pfw_trace_open((const char *[]){name}, 1, &options, &trace, NULL) == PFW_OK);
    pfw_buf out = {0};
    run(trace, size % 5, &out);
    pfw_buf_free(&out);
    pfw_trace_close(trace);
    close(fd);
    return 0;
}
