/* operations.c - the list of operations. */
#include <pfw/internal/operations.h>

const pfw_operation pfw_operations[] = {
    {"view", pfw_options_of_view, sizeof(pfw_view_options)},
    {"count", pfw_options_of_count, sizeof(pfw_count_options)},
    {"stats", pfw_options_of_stats, sizeof(pfw_stats_options)},
    {"aggregate", pfw_options_of_aggregate, sizeof(pfw_aggregate_options)},
    {"compare", pfw_options_of_compare, sizeof(pfw_compare_options)},
    {"analyze", pfw_options_of_analyze, sizeof(pfw_diagnosis_options)},
    {"diagnose", PFW_OPTIONS_OF_DIAGNOSE, sizeof(pfw_diagnosis_options)},
    {"call-tree", pfw_options_of_call_tree, sizeof(pfw_tree_write_options)},
    {"chains", pfw_options_of_chains, sizeof(pfw_chains_options)},
    {"info", pfw_options_of_info, sizeof(pfw_info_options)},
    {"validate", (const pfw_option[]){{0}}, sizeof(uint32_t)},
    {"index", pfw_options_of_index, sizeof(pfw_index_options)},
    {0},
};
