/* test_activity.c - what no derived field shows of a span's meaning. */
#include "event/activity.h"
#include "event/words.h"
#include "unit.h"

TEST(collectives_and_device_records_are_known)
{
    static const struct {
        const char *cat, *name;
        bool is_collective, runs_on_device;
    } cases[] = {
        {"collective", "MPI_Barrier", true, false},
        {"MPI", "MPI_Iallreduce", true, false},
        {"rma", "MPI_Win_fence", true, false},
        {"collective", "MPI_Reduce_local", false, false},
        {"collective", "MPI_Op_free", false, false},
        {"p2p", "MPI_Wait", false, false},
        {"comm", "MPI_Comm_rank", false, false},
        {"MPIIO", "MPI_File_write_at_all", true, false},
        {"MPIIO", "MPI_File_write_at", false, false},
        {"comm", "all_reduce", true, false},
        {"app", "barrier", true, false},
        {"user_annotation", "gloo:broadcast", true, false},
        {"cpu_op", "c10d::allreduce_", true, false},
        {"cpu_op", "aten::gather", false, false},
        {"kernel", "ncclKernel_AllReduce_RING_LL_Sum_float", true, true},
        {"kernel", "ncclKernel_SendRecv", false, true},
        {"CUDA_KERNEL", "reduce_kernel", false, true},
        {"MEMORY_COPY", "MEMORY_COPY_HOST_TO_DEVICE", false, true},
        {"gpu_memset", "Memset (Device)", false, true},
        {"cuda_runtime", "cudaMemcpyAsync", false, false},
        {"collective", "", true, false},
        {"", "", false, false},
    };
    for (size_t i = 0; i < PFW_COUNT(cases); i++) {
        pfw_text cat = pfw_text_of(cases[i].cat), name = pfw_text_of(cases[i].name);
        if (pfw_is_collective(cat, name) != cases[i].is_collective ||
            pfw_runs_on_device(cat, name) != cases[i].runs_on_device)
            fail_msg("%s %s", cases[i].cat, cases[i].name);
    }
}

TEST(names_split_into_words_at_any_length)
{
    pfw_words words;
    pfw_split_words(pfw_text_of("TFDataLoader.__next__"), &words);
    assert_true(pfw_words_are(&words, "tf_data_loader_next"));
    assert_true(pfw_words_have(&words, "none data_loader"));
    assert_false(pfw_words_have(&words, "load ext"));

    char name[2000];
    for (size_t i = 0; i < sizeof name; i++)
        name[i] = i % 2 ? 'a' : 'B';
    pfw_split_words((pfw_text){name, sizeof name}, &words);
    assert_between(words.size, 400, sizeof words.text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(collectives_and_device_records_are_known),
        cmocka_unit_test(names_split_into_words_at_any_length),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
