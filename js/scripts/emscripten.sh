# shellcheck shell=bash
# Finding or installing Emscripten. It follows common.sh.

# The oldest that will do, and the one that is installed: conda-forge's later ones come with a
# binaryen that is too old for them.
emscripten=3.1.58

has_emscripten() {
    has emcc && printf '%s\n' "$emscripten" "$(emcc -dumpversion)" | sort -C -V
}

# Puts emcc on the PATH: the user's own, or else one in build/.
need_emscripten() {
    local folder=$PWD/build/emscripten
    has_emscripten && return
    if [ ! -e "$folder/installed" ]; then
        if ! has micromamba; then
            echo "Missing: Emscripten $emscripten or later. Put its emcc on the PATH, or install" \
                "micromamba, with which this fetches it into build/." >&2
            return 1
        fi
        echo "Installing Emscripten $emscripten into build/emscripten"
        rm -rf "$folder"
        micromamba create -qy -p "$folder" --override-channels -c conda-forge \
            "emscripten=$emscripten" nodejs=20 python=3.12 >/dev/null &&
            touch "$folder/installed" || return
    fi
    PATH=$folder/bin:$PATH
}
