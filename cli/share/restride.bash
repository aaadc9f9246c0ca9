# shellcheck shell=bash
# Completion for restride, in bash, or in zsh after `autoload bashcompinit && bashcompinit`.

_restride() {
    local word=${COMP_WORDS[COMP_CWORD]} option=${COMP_WORDS[COMP_CWORD - 1]} choices
    local writing='--output --format --compress --axes --shard-size --memory --tmpdir --verbose'
    local reading=--palette-indices
    [ "$word" = = ] && word=
    [ "$option" = = ] && option=${COMP_WORDS[COMP_CWORD - 2]}
    case $COMP_CWORD:$option:${COMP_WORDS[1]}:$word in
    1:*) choices='run map explain bench info devices tune --help --version' ;;
    *:--backend:*) choices='cpu reference gles gles-fragment' ;;
    *:--format:*) choices='npy npz safetensors index raw tiff png' ;;
    *:--axes:*) choices='ZYX CYX TYX ZCYX TZCYX YXS' ;;
    *:--memory:* | *:--shard-size:*) choices='256M 1G 4G' ;;
    *:run:-*) choices="$reading $writing --threads --backend --device" ;;
    *:map:-*) choices="$reading $writing --threads --rule --rules --dry-run" ;;
    *:explain:-* | *:bench:-*) choices="$reading --backend --device --threads" ;;
    *:info:-*) choices="$reading --json" ;;
    *) choices= ;; # the shell then offers files
    esac
    # shellcheck disable=SC2207
    COMPREPLY=($(compgen -W "$choices" -- "$word"))
}

complete -o default -F _restride restride
