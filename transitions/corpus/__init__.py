"""Inputs of any size: manifests, WebDataset tars and datasets, as a stream of videos."""
