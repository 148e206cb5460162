# shellcheck shell=bash
# Bash completion for hone. It reads the commands and flags from hone's own help.
_hone() {
  local word=${COMP_WORDS[COMP_CWORD]} choices
  case ${COMP_WORDS[COMP_CWORD - 1]} in
    --evaluator) choices="auto gpu emulator slurm popcorn" ;;
    problem) choices="list new import check" ;;
    episode) choices="start step work show list end drop" ;;
    --agent) choices="claude codex" ;;
    --reference) choices="torch cuda" ;;
    --mode) choices="test benchmark leaderboard" ;;
    --gpu) choices="B200 H100 A100 L4" ;;
    *)
      if [ "$COMP_CWORD" = 1 ]; then
        choices="--help --version $("$1" --help | sed -n '/^Subcommands:/,$s/^  \([a-z]*\) .*/\1/p')"
      elif [[ $word == -* ]]; then
        choices=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null | grep -oE '^  -[a-z,-]+' | tr , ' ')
      fi
      ;;
  esac
  mapfile -t COMPREPLY < <(compgen -W "${choices:-}" -- "$word")
}
complete -o default -F _hone hone
