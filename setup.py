"""Install the top-level folders as one package, so that none collides with a user's own modules."""

from setuptools import find_packages, setup

FOLDERS = ["schemas", "storage", "crawlers", "pipelines", "modeling", "cli"]

setup(
    package_dir={"gecforge": "api"} | {f"gecforge.{folder}": folder for folder in FOLDERS},
    packages=["gecforge"]
    + [f"gecforge.{folder}" for folder in FOLDERS]
    + [f"gecforge.{folder}.{package}" for folder in FOLDERS for package in find_packages(folder)],
    include_package_data=False,
    package_data={"": ["py.typed", "data/*", "data/*/*", "recipes/*.toml", "configs/*.toml"]},
)
