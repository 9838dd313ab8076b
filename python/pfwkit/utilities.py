"""Statistics, aggregation, comparison and planning. Calling a utility calls its main method."""

from pfwkit._upstream.aggregator import AggregatorUtility
from pfwkit._upstream.comparator import ComparatorUtility
from pfwkit._upstream.planners import ReconstructionPlannerUtility, ReorganizationPlannerUtility
from pfwkit._upstream.statistics import (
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
