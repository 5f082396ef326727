"""Key models, and a model on a live database."""

from .model import CollectionModel, Model

__all__ = ["CollectionModel", "Model"]
