"""Statistics, aggregation and comparison. Calling a utility is calling its main method."""

from pfwkit.utilities.aggregator import AggregatorUtility
from pfwkit.utilities.comparator import ComparatorUtility
from pfwkit.utilities.statistics import (
    MetadataCollectorUtility,
    StatisticsAggregatorUtility,
    StatisticsQueryUtility,
)

__all__ = [
    "AggregatorUtility",
    "ComparatorUtility",
    "MetadataCollectorUtility",
    "StatisticsAggregatorUtility",
    "StatisticsQueryUtility",
]
