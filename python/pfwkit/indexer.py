"""Building the index, and asking what it holds."""

from pfwkit._upstream.indexer import CheckpointIndexer, Indexer, IndexerCheckpoint, IndexStatus

__all__ = ["CheckpointIndexer", "IndexStatus", "Indexer", "IndexerCheckpoint"]
