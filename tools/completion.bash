# shellcheck shell=bash
# Bash completion for rankbench. It asks the program for its words, so that it cannot go stale.

_rankbench() {
    local program=$1 word=$2 previous=$3 command=${COMP_WORDS[1]} words=
    program=${program/#\~/$HOME}
    if ((COMP_CWORD == 1)); then
        words="$("$program" --help | sed -n 's/^  \([a-z]\+\) .*/\1/p') --help --version"
    elif [[ $word == -* ]]; then
        words="$("$program" "$command" --help 2>/dev/null | grep -oP '^ +(-\w, )?\K--[a-z-]+') --help"
    elif [[ $previous == list ]]; then
        words=$("$program" list 2>/dev/null | sed -n '/^$/q; s/^  \([a-z][^ ]*\) .*/\1/p')
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

# Where there are no such words, the shell completes file names.
complete -o default -F _rankbench rankbench
