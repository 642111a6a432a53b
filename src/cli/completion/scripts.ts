// Each script only asks `plinth __complete`, so one that was saved to a file stays right after an upgrade. A line of the
// answer is a word, a tab and a description.

const bash = `_plinth() {
  local word description
  COMPREPLY=()
  while IFS=$'\\t' read -r word description; do
    COMPREPLY+=("$word")
  done < <(plinth __complete -- "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _plinth plinth
`;

const zsh = `#compdef plinth
_plinth() {
  local -a candidates
  candidates=(\${(f)"$(plinth __complete -- "\${(@)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)"})
  if (( $#candidates )); then
    candidates=("\${(@)candidates/$'\\t'/:}")
    _describe plinth candidates
  else
    compset -P '-*='
    _files
  fi
}
# As a file on the fpath, this whole script is the function's first call.
if [[ $funcstack[1] == _plinth ]]; then _plinth; else compdef _plinth plinth; fi
`;

const fish = `function __plinth_ask
    set -l before (commandline -opc)
    set -l current (commandline -ct)
    set -g __plinth_candidates (plinth __complete -- $before[2..-1] "$current" 2>/dev/null)
    set -q __plinth_candidates[1]
end
complete -c plinth -n __plinth_ask -f -a '$__plinth_candidates'
`;

export const completionScripts = { bash, zsh, fish };
