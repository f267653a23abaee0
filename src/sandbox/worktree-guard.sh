# Runs `git worktree` in a sandbox. Git takes a worktree whose folder it cannot see for deleted, and would destroy its HEAD
# and index. So only a worktree that commands can reach is ever pruned, removed or replaced.
#
# Arguments: the folders that commands see as they are, one to a line; the real git; git's arguments.
# The functions that set variables run in subshells, so that git and its hooks get the environment as it was.

# Reads git's own options. Sets `action`, and `entries` to the repository's folder of worktrees.
readCall() {
  roots=$1 git=$2
  shift 2
  while [ $# -gt 0 ]; do
    case $1 in
      -C) CDPATH= cd -P -- "${2:-.}" 2>/dev/null || return; shift ;;
      --git-dir) export GIT_DIR="$2"; shift ;;
      --git-dir=*) export GIT_DIR="${1#*=}" ;;
      -c | --work-tree | --namespace | --config-env | --attr-source) shift ;;
      -*) ;;
      *) break ;;
    esac
    [ $# -gt 0 ] && shift
  done
  [ "$1" = worktree ] || return
  action=$2
  entries=$("$git" -c 'safe.directory=*' rev-parse --git-common-dir 2>/dev/null)/worktrees
}

# Sets `folder` to the worktree of the entry $1, and `mark` to a line that tells it from a later one at the same path.
readEntry() {
  IFS= read -r folder 2>/dev/null <"$1/gitdir" || folder=
  folder=${folder%/.git}
  case $folder in /* | "") ;; *) folder=$(realpath -m -- "$1/$folder") ;; esac
  mark="$(stat -c %y -- "$1/gitdir" 2>/dev/null) $folder"
}

# The commands' /tmp is not the machine's, so a worktree there counts as theirs only if they have seen it.
seen=/tmp/.code-mode-worktrees

isInRoots() {
  while IFS= read -r root; do
    case $folder/ in "${root%/}"/?*) return 0 ;; esac
  done <<END
$roots
END
  return 1
}

isReachable() {
  isInRoots || [ -w "$folder/.git" ] || grep -qsxF -- "$mark" "$seen"
}

sayKept() {
  echo "The worktree $folder is outside the commands' sandbox, so git leaves it as it is." >&2
}

# Git says what it would prune, and each is judged by itself. One that is added meanwhile is not among them.
prune() {
  isDry= isVerbose= isGc=
  for word; do
    case $word in
      -n* | -vn* | --d*) isDry=1 isVerbose=1 ;;
      -v* | --v*) isVerbose=1 ;;
      --e*) isGc=1 ;;
    esac
  done
  printf '%s\n' "$plan" | while IFS= read -r line; do
    case $line in "Removing worktrees/"*) ;; *) continue ;; esac
    name=${line#Removing worktrees/}
    entry=$entries/${name%%: *}
    readEntry "$entry"
    if ! isReachable; then
      # What a background gc prints stops the next one.
      [ -n "$isGc" ] || [ -z "$folder" ] || sayKept
      continue
    fi
    [ -z "$isVerbose" ] || printf '%s\n' "$line" >&2
    [ -n "$isDry" ] || rm -rf -- "$entry" || exit
  done
}

# Whether the word $1 names `folder`. Where git looks a worktree up, the end of its path is enough.
namesFolder() {
  [ "$(realpath -m -- "$1" 2>/dev/null)" = "$folder" ] && return
  [ "$action" = remove ] && [ ! -f "$1/.git" ] || return
  case $folder in */"$1") return 0 ;; esac
  return 1
}

refuseUnreachable() {
  for entry in "$entries"/*; do
    readEntry "$entry"
    if [ -z "$folder" ] || isReachable; then continue; fi
    for word; do
      if namesFolder "$word"; then sayKept; exit 128; fi
    done
  done
}

# Exits with 100 where git is to do the work itself.
guard() (
  start=$PWD
  readCall "$@" || exit 100
  shift
  case $action in
    prune)
      plan=$(cd "$start" && LC_ALL=C "$@" --dry-run 2>&1) || { status=$?; printf '%s\n' "$plan" >&2; exit $status; } ;;
    add | move | remove) ;;
    *) exit 100 ;;
  esac
  while [ "$1 $2" != "worktree $action" ]; do shift; done
  shift 2
  if [ "$action" = prune ]; then prune "$@"; exit; fi
  refuseUnreachable "$@"
  exit 100
)

rememberSeen() (
  readCall "$@" || exit
  for entry in "$entries"/*; do
    readEntry "$entry"
    if isInRoots || [ ! -w "$folder/.git" ]; then continue; fi
    grep -qsxF -- "$mark" "$seen" || printf '%s\n' "$mark" >>"$seen"
  done
)

guard "$@"
set -- $? "$@"
[ "$1" = 100 ] || exit "$1"
shift
(shift; exec "$@")
status=$?
rememberSeen "$@" 2>/dev/null
exit $status
