# Each command line has a fresh shell, which knows nothing of earlier jobs. What it can't do itself, it asks benchmate.
_ask_benchmate() {
  local IFS=' ' status text
  printf '%s\0' "$*" >&"$_channel" && read -r -u "$_channel" status && IFS= read -r -d '' -u "$_channel" text || return
  if [[ $status != 0 && $1 == kill ]]; then printf %s "$text" >&2; else printf %s "$text"; fi
  return "$status"
}
_is_earlier_job() { [[ $1 == %* ]] && ! builtin jobs "$1" >/dev/null 2>&1; }
jobs() {
  if [[ -z $(builtin jobs -p) ]] || _is_earlier_job "${1-}"; then _ask_benchmate jobs "$@"; else builtin jobs "$@"; fi
}
wait() {
  if _is_earlier_job "${1-}" || { [[ ${1-} == [0-9]* && -z ${!:-} ]]; }; then _ask_benchmate wait "$@"; else builtin wait "$@"; fi
}
kill() {
  local signal=TERM target status=0
  case ${1-} in
    -l | -L) builtin kill "$@"; return ;;
    -s | -n) signal=${2-}; shift 2 ;;
    --) ;;
    -?*) signal=${1#-}; shift ;;
  esac
  [[ ${1-} == -- ]] && shift
  (($#)) || { builtin kill; return; }
  for target; do
    builtin kill -s "$signal" -- "$target" 2>/dev/null || _ask_benchmate kill -s "$signal" "$target" || status=1
  done
  return "$status"
}
