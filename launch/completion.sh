# shellcheck shell=bash
# Completion for Bash. It asks the program, so it always knows the same commands and options.

_shardboost() {
  local program=$1 word=$2 words
  if ((COMP_CWORD == 1)); then
    words="--help --version $("$program" --help 2>/dev/null | sed -nE 's/^  ([a-z]+)  .*/\1/p')"
  elif [[ $word == -* ]]; then
    words=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null | sed -nE 's/^  (--[a-z0-9_-]+).*/\1/p')
  else
    COMPREPLY=() # which leaves it to file names
    return
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

complete -o default -F _shardboost shardboost
