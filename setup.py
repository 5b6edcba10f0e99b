"""Install the top-level folders as one package, so that none collides with a user's own modules.

Only the files that .dockerignore lists are installed.
"""

import runpy
import shutil
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py
from setuptools.command.sdist import sdist

package_files = runpy.run_path("storage/package_files.py")
FILES = package_files["listed_files"](Path())
FOLDERS = [file.parent for file in FILES if file.name == "__init__.py"]
PACKAGES = {".".join(package_files["installed_path"](folder).parts): folder for folder in FOLDERS}


class BuildListedFiles(build_py):
    """Copies the listed modules and data, where setuptools would search the folders."""

    def run(self):
        # pip builds in the checkout, and whatever an earlier build left there would go into the wheel.
        shutil.rmtree(Path(self.build_lib, "gecforge"), ignore_errors=True)
        super().run()

    def find_package_modules(self, package, package_dir):
        modules = [file for file in FILES if file.parent == PACKAGES[package] and file.suffix == ".py"]
        return [(package, file.stem, str(file)) for file in modules]

    def find_data_files(self, package, src_dir):
        """Each top-level folder brings all the data below it."""
        return [str(file) for file in FILES if Path(file.parts[0]) == PACKAGES[package] and file.suffix != ".py"]


class ArchiveListedFiles(sdist):
    """Archives the listed files, where setuptools would add all that an earlier archive held."""

    def make_release_tree(self, base_dir, files):
        super().make_release_tree(base_dir, list(map(str, FILES)))


setup(
    packages=list(PACKAGES),
    package_dir={name: folder.name for name, folder in PACKAGES.items() if len(folder.parts) == 1},
    include_package_data=False,
    cmdclass={"build_py": BuildListedFiles, "sdist": ArchiveListedFiles},
)
