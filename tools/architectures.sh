# Chooses the CUDA architectures of a build from the GPUs in this machine. Source this file.
# shellcheck shell=bash

OLDEST_CAPABILITY=75

# Prints the value of the variable $2 in the CMake cache of the folder $1, if it has one.
cached() {
  sed -n "s/^$2:[A-Z]*=//p" "$1/CMakeCache.txt" 2>/dev/null || true
}

# Prints the nvcc that CMake uses for the folder $1, or fails. The order is that of cmake/cuda.cmake.
find_nvcc() {
  local nvcc
  for nvcc in "$(cached "$1" CMAKE_CUDA_COMPILER)" "${CUDACXX:-}" nvcc ${CUDA_HOME:+"$CUDA_HOME/bin/nvcc"} \
    /usr/local/cuda/bin/nvcc; do
    command -v "$nvcc" && return
  done
}

has_nvidia_gpu() {
  [[ -e /etc/nv_tegra_release || $(nvidia-smi -L 2>/dev/null) == GPU* ]]
}

# Prints each GPU's compute capability, as 90 for 9.0. An old driver does not tell, and nor does every Jetson's.
gpu_capabilities() {
  if grep -qsa nvidia,tegra234 /proc/device-tree/compatible; then echo 87; fi # Orin
  nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null |
    sed -nE 's/^ *([0-9]+)\.([0-9])\s*$/\1\2/p' || true
}

# Prints the architectures with which the nvcc $1 serves the capabilities that follow, as a list for CMake.
architectures_for() {
  local known capability
  known=$("$1" --list-gpu-code | sed -n 's/^sm_//p' | sort -n)
  for capability in "${@:2}"; do
    if ((capability < OLDEST_CAPABILITY)); then
      continue
    elif grep -qx "$capability" <<<"$known"; then
      echo "$capability-real"
    else
      # This GPU is newer than nvcc, so it gets the code and the PTX of the last generation that nvcc knows.
      awk -v most="$capability" '/^[0-9]+0$/ && $1 <= most { last = $1 } END { print last }' <<<"$known"
    fi
  done | sort -uV | paste -sd ';'
}

# Sets the array `cuda_options` to CMake's options for the folder $1, so that it builds for this machine's GPUs.
# With no GPU that vpipe can use, it builds for all architectures, or without CUDA if $2 is --or-none.
# CUDAARCHS comes first, and then what the user has set in the folder. The file `chosen-for-gpus` tells our own
# earlier choice from the user's, so that ours is made again when the GPUs or nvcc change.
choose_cuda_options() {
  local record=$1/chosen-for-gpus earlier='' choice='' nvcc capabilities architectures
  cuda_options=()
  if [[ -e $record ]]; then
    earlier=$(<"$record")
    if [[ $(cached "$1" "${earlier%%=*}") == "${earlier#*=}" ]]; then
      cuda_options=(-U "${earlier%%=*}")
    else
      earlier=
    fi
    rm "$record"
  fi

  if [[ -n ${CUDAARCHS:-} ]]; then
    # CMake itself reads the variable only in a new folder.
    cuda_options+=("-DCMAKE_CUDA_ARCHITECTURES=$CUDAARCHS")
    return
  fi
  [[ $earlier == CMAKE_CUDA_ARCHITECTURES=* || -z $(cached "$1" CMAKE_CUDA_ARCHITECTURES) ]] || return 0
  [[ $earlier == VPIPE_CUDA=* || $(cached "$1" VPIPE_CUDA) != OFF ]] || return 0
  nvcc=$(find_nvcc "$1") || return 0

  mapfile -t capabilities < <(gpu_capabilities)
  if ((${#capabilities[@]} == 0)) && has_nvidia_gpu; then return; fi # Only all architectures are sure to serve it.
  architectures=$(architectures_for "$nvcc" "${capabilities[@]}")
  if [[ -n $architectures ]]; then
    choice=CMAKE_CUDA_ARCHITECTURES=$architectures
  elif [[ ${2:-} == --or-none ]]; then
    choice=VPIPE_CUDA=OFF
  else
    return 0
  fi
  mkdir -p "$1"
  echo "$choice" >"$record"
  cuda_options+=("-D$choice")
}
