"""Evaluates a KCL module with the package kcl-lib, as `kcl run --setting kcl.yaml --output FILE` would.

Usage: kcl.py MODULE FILE. The status is 0 on success, 1 if the module failed, and 3 if this Python cannot run it.
"""

import os
import sys
from pathlib import Path
from typing import Any

try:
    import tomllib

    from kcl_lib import api
except ImportError as missing:
    print(missing, file=sys.stderr)
    sys.exit(3)


def manifest_of(directory: Path) -> dict[str, Any]:
    path = directory / "kcl.mod"
    return tomllib.loads(path.read_text("utf-8-sig")) if path.exists() else {}


def dependencies(kcl: api.API, module: Path) -> list[api.ExternalPkg]:
    """The modules that this one needs, and those that they need."""
    found: dict[str, str] = {}
    pending = [module]
    while pending:
        directory = pending.pop()
        needs_download = False
        for name, source in manifest_of(directory).get("dependencies", {}).items():
            if not (isinstance(source, dict) and "path" in source):
                needs_download = True
            elif name not in found:
                path = (directory / source["path"]).resolve()
                if not (path.is_relative_to(module) and path.is_dir()):
                    sys.exit(f"the dependency `{name}` is not a directory inside the module")
                found[name] = str(path)
                pending.append(path)
        if needs_download:
            request = api.UpdateDependenciesArgs(manifest_path=str(directory))
            for package in kcl.update_dependencies(request).external_pkgs:
                found.setdefault(package.pkg_name, package.pkg_path)
    return [api.ExternalPkg(pkg_name=name.replace("-", "_"), pkg_path=path) for name, path in found.items()]


def evaluate(module: Path) -> api.ExecProgramResult:
    kcl = api.API()
    settings = kcl.load_settings_files(api.LoadSettingsFilesArgs(work_dir=str(module), files=["kcl.yaml"]))
    given = settings.kcl_cli_configs
    profile = manifest_of(module).get("profile", {})
    entries = list(given.files) or profile.get("entries") or ["."]
    arguments = api.ExecProgramArgs(
        work_dir=str(module),
        k_filename_list=[entry.replace("${KCL_MOD}", str(module)) for entry in entries],
        args=[api.Argument(name=option.key, value=option.value) for option in settings.kcl_options],
        external_pkgs=dependencies(kcl, module),
        overrides=list(given.overrides) or profile.get("overrides"),
        path_selector=list(given.path_selector) or profile.get("selectors"),
        disable_none=given.disable_none or profile.get("disable_none", False),
        sort_keys=given.sort_keys or profile.get("sort_keys", False),
        strict_range_check=given.strict_range_check,
        show_hidden=given.show_hidden,
    )
    return kcl.exec_program(arguments)


def main() -> None:
    module, output = Path(sys.argv[1]), Path(sys.argv[2])
    os.chdir(module)
    try:
        result = evaluate(module)
    except Exception as error:  # noqa: BLE001 - kcl-lib reports a syntax error as a bare Exception.
        sys.exit(str(error))
    sys.stdout.write(result.log_message)
    if result.err_message:
        sys.exit(result.err_message)
    output.write_text(result.yaml_result, "utf-8")


if __name__ == "__main__":
    main()
