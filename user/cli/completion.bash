# shellcheck shell=bash
# Bash completion for rbloupe. _rbloupe_table, below, has a line for each command, for each of its
# actions, and for each option: COMMAND OPTION VALUE CHOICE..., where VALUE is - for a flag.

_rbloupe_offer() {
	mapfile -t COMPREPLY < <(compgen "$@" -- "$current")
}

_rbloupe_files() {
	compopt -o filenames 2>/dev/null
	_rbloupe_offer "${1:--f}"
}

# Completes the value of the option before the cursor. Fails if that takes none.
_rbloupe_value() {
	local value choices

	read -r _ _ value choices < <(_rbloupe_table | awk -v c="$1" -v o="$2" '$1 == c && $2 == o')
	case $value in
	'' | -) return 1 ;;
	FILE | PATH) _rbloupe_files ;;
	DIR) _rbloupe_files -d ;;
	*) _rbloupe_offer -W "$choices" ;;
	esac
}

_rbloupe() {
	local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
	local command=${COMP_WORDS[1]} i

	COMPREPLY=()
	for ((i = 2; i < COMP_CWORD; i++)); do
		[[ ${COMP_WORDS[i]} == -- ]] || continue
		if ((i + 1 == COMP_CWORD)); then _rbloupe_offer -c; else _rbloupe_files; fi
		return
	done
	# Bash makes three words of --format=json.
	if [[ $current == = ]]; then
		current=
	elif [[ $previous == = ]]; then
		previous=${COMP_WORDS[COMP_CWORD - 2]}
	fi
	if ((COMP_CWORD == 1)) || [[ $command == help && $current != -* ]]; then
		_rbloupe_offer -W "$(_rbloupe_table | awk 'NF == 1')"
	elif _rbloupe_value "$command" "$previous"; then
		return
	elif [[ $current == -* ]]; then
		_rbloupe_offer -W "--help $(_rbloupe_table | awk -v c="$command" '$1 == c && $2 ~ /^--/ { print $2 }')"
	else
		((COMP_CWORD > 2)) || _rbloupe_offer -W "$(_rbloupe_table | awk -v c="$command" '$1 == c && NF == 2 { print $2 }')"
		((${#COMPREPLY[@]})) || _rbloupe_files
	fi
}

complete -F _rbloupe rbloupe
