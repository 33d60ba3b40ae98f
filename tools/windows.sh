#!/usr/bin/env bash
# Runs the tests on a Windows Python under wine. It needs wine and micromamba. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
folder=$PWD/build/windows
export WINEPREFIX=$folder/wine WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml=' LC_ALL=C.UTF-8

if [ ! -e "$folder/ready" ]; then
    echo "Setting up Python for Windows in $folder"
    rm -rf "$folder" && mkdir -p "$folder"
    micromamba create --yes --quiet --prefix "$folder/python" --platform win-64 --channel conda-forge python=3.11
    # NumPy 2 and all that is built with Rust 1.78 or later call functions that wine 8 lacks, hence the old versions.
    "${PYTHON:-python3}" -m pip install --quiet --target "$folder/python/Lib/site-packages" --no-compile \
        --platform win_amd64 --python-version 3.11 --only-binary :all: \
        protobuf PyYAML google-crc32c click rich colorama tzdata grpcio-tools grpcio-reflection 'numpy<2' ml_dtypes \
        backports.zstd cramjam==2.8.3 'pyarrow<21' 'fsspec[http]' s3fs aiobotocore 'moto[server]' distributed \
        pytest pytest-xdist pytest-timeout setuptools hypothesis duckdb pandas safetensors==0.4.3 jsonschema rpds-py==0.18.0 cryptography==42.0.5
    printf '..\\..\\..\\..\\..\n' > "$folder/python/Lib/site-packages/dynmsg.pth"
    wine winecfg -v win10
    touch "$folder/ready"
fi

rm -rf "$WINEPREFIX"/drive_c/users/*/Temp/pytest-of-*  # pytest can hang when it clears earlier runs' files under wine.
WINEPATH="$(winepath -w "$folder/python");$(winepath -w "$folder/python/Library/bin")"
export WINEPATH
# Python fails to start there unless its standard streams are pipes.
true | wine "$folder/python/python.exe" -m pytest --timeout 300 "$@" 2>&1 | cat
