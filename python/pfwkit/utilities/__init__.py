"""Statistics, aggregation, comparison and planning. Calling a utility calls its main method."""

from pfwkit.utilities.aggregator import AggregatorUtility
from pfwkit.utilities.comparator import ComparatorUtility
from pfwkit.utilities.planners import ReconstructionPlannerUtility, ReorganizationPlannerUtility
from pfwkit.utilities.statistics import (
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
