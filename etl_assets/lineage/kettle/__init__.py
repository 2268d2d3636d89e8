"""Reads Kettle (Pentaho Data Integration) transformations and jobs."""
