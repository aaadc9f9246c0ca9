# shellcheck shell=bash
# Finding or installing Emscripten, and the other tools for the npm package. It follows common.sh.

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

has_node() {
    has npm && node -e 'process.exit(process.getBuiltinModule ? 0 : 1)'
}

# The Emscripten that is installed here brings a Node.js with it.
need_node() {
    has_node || { need_emscripten && has_node; } ||
        ! echo "Missing: Node.js 20.16 or later, with npm." >&2
}

# What the tests need.
need_js_tests() {
    need clang-tidy has clang-tidy && need chromium has "${CHROMIUM:-chromium}" &&
        (need_emscripten) && need_node
}
