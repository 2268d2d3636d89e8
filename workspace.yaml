load_from:
  - python_module: etl_assets.definitions
