"""Statistics, aggregation, comparison and planning. Calling a utility calls its main method."""

from pfwkit.utilities._aggregator import AggregatorUtility
from pfwkit.utilities._comparator import ComparatorUtility
from pfwkit.utilities._planners import ReconstructionPlannerUtility, ReorganizationPlannerUtility
from pfwkit.utilities._statistics import (
    MetadataCollectorUtility,
    StatisticsAggregatorUtility,
    StatisticsQueryUtility,
)

__all__ = [
    "AggregatorUtility",
    "ComparatorUtility",
    "MetadataCollectorUtility",
    "ReconstructionPlannerUtility",
    "ReorganizationPlannerUtility",
    "StatisticsAggregatorUtility",
    "StatisticsQueryUtility",
]
