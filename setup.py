"""Ships `sql/` and `seeds/` inside the wheel. The metadata is in pyproject.toml."""

from setuptools import find_packages, setup

setup(
    packages=[
        *find_packages(include=["etl_assets", "etl_assets.*"]),
        "etl_assets.sql",
        "etl_assets.seeds",
    ],
    package_dir={"etl_assets.sql": "sql", "etl_assets.seeds": "seeds"},
    package_data={
        "etl_assets.sql": ["*/*.sql", "*/*.toml", "*/*.py"],
        "etl_assets.seeds": ["*.csv"],
        "etl_assets.orchestration": ["*.yaml"],
        "": ["templates/*", "templates/vendor/*"],
    },
    include_package_data=False,
)
