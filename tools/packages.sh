# shellcheck shell=bash
# Installs what ./dev needs. Debian packages go on the system where the user may put them there;
# otherwise they are unpacked under $cache/root, and this shell is pointed at them.

unpacked=${cache:?}/root
multiarch=x86_64-linux-gnu

say() { echo "dev: $*" >&2; }

die() {
  say "$@"
  exit 2
}

# need_packages PACKAGE...
need_packages() {
  local package missing=()
  if ! command -v apt-get >/dev/null; then
    say "no apt here, so assuming that the equivalents of these are installed: $*"
    return
  fi
  for package in "$@"; do
    have_package "$package" || missing+=("$package")
  done
  if ((${#missing[@]} > 0)); then
    say "installing ${missing[*]}"
    if ((EUID == 0)); then
      install_packages env "${missing[@]}"
    elif may_sudo; then
      install_packages sudo "${missing[@]}"
    else
      unpack_packages "${missing[@]}"
    fi
  fi
  use_unpacked
}

# need_python_tools GROUP: puts tools/requirements/GROUP.txt in the virtualenv $cache/tools.
need_python_tools() {
  local wanted=tools/requirements/$1.txt installed=$cache/tools/$1.txt wheels
  if [[ -x $cache/tools/bin/python ]] && cmp -s "$wanted" "$installed"; then
    return
  fi
  need_packages python3 python3-pip-whl ca-certificates
  say "installing $wanted"
  # pip runs straight from its wheel, since ensurepip works only when installed on the system.
  mapfile -t wheels < <(compgen -G "$unpacked/usr/share/python-wheels/pip-*.whl" ||
    compgen -G "/usr/share/python-wheels/pip-*.whl")
  if ((${#wheels[@]} > 0)); then
    "$(system_python)" -m venv --without-pip "$cache/tools"
    "$cache/tools/bin/python" "${wheels[0]}/pip" install --quiet --requirement "$wanted"
  else
    "$(system_python)" -m venv "$cache/tools"
    "$cache/tools/bin/pip" install --quiet --requirement "$wanted"
  fi
  cp "$wanted" "$installed"
}

# The distribution's own, whatever pyenv or a virtualenv has put on PATH.
system_python() {
  PATH=/usr/bin:$unpacked/usr/bin:$PATH command -v python3
}

have_package() {
  [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "$1" 2>/dev/null) =~ (^|$'\n')installed ]] ||
    grep -qsxF "$1" "$unpacked/packages"
}

# A password is asked for only of someone at a terminal whose groups suggest that it will do.
may_sudo() {
  command -v sudo >/dev/null || return 1
  sudo -n true 2>/dev/null || { [[ -t 0 ]] && id -nG | grep -qwE 'sudo|admin|wheel' && sudo -v; }
}

# install_packages (env | sudo) PACKAGE...
install_packages() {
  local apt=("$1" DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  "${apt[@]}" update
  "${apt[@]}" install --yes --no-install-recommends "${@:2}" >/dev/null
}

# apt still reads the system's status, so it fetches only what the system lacks.
unpack_packages() {
  local deb name state=$cache/apt
  local apt=(apt-get -qq -o "Dir::State::Lists=$state/lists" -o "Dir::Cache=$state"
    -o Debug::NoLocking=true -o "APT::Sandbox::User=$(id -un)")
  say "without root or sudo, so unpacking into $unpacked"
  mkdir -p "$state/lists/partial" "$state/archives/partial" "$unpacked"
  "${apt[@]}" update
  "${apt[@]}" install --yes --no-install-recommends --download-only "$@"
  # A package may bring the real file for a link that relocate made earlier.
  find "$unpacked" -type l \( -lname '/usr/*' -o -lname '/lib/*' \) ! -lname "$unpacked/*" -delete
  for deb in "$state"/archives/*.deb; do
    name=$(dpkg-deb --field "$deb" Package)
    # A newer C library cannot be used with the system's loader.
    if [[ $name != libc6 && $name != libc-bin ]]; then
      dpkg-deb --extract "$deb" "$unpacked"
    fi
  done
  relocate
  printf '%s\n' "$@" >>"$unpacked/packages"
}

# Mends what the unpacked packages assume about being in /usr.
relocate() {
  local link target tree file path

  # A link leads to the unpacked file if there is one, and otherwise to the system's.
  while read -r link; do
    target=$(readlink "$link")
    [[ $target == /* ]] || target=$(realpath --no-symlinks -m "${link%/*}/$target")
    target=${target#"$unpacked"}
    if [[ -e $unpacked$target || -L $unpacked$target ]]; then
      target=$unpacked$target
    fi
    ln -sfn "$target" "$link"
  done < <(find "$unpacked" -type l \( -lname '/*' -o -xtype l \))

  # These programs look beside themselves for parts that may be installed on the system.
  for tree in "$unpacked"/usr/{lib/gcc,libexec/gcc,include/c++,lib/python3.*}; do
    if [[ -d $tree && -d ${tree#"$unpacked"} ]]; then
      cp --recursive --symbolic-link --no-clobber "${tree#"$unpacked"}" "${tree%/*}" || true
    fi
  done

  # Linker scripts and CMake packages name their files by absolute path.
  while read -r file; do
    while read -r path; do
      if [[ -e $unpacked$path ]]; then
        sed -i -E "s#([ \"])${path//+/[+]}([ \")]|\$)#\1$unpacked$path\2#g" "$file"
      fi
    done < <(grep -oP '(?<=[ "])/(usr|lib)/[\w./+-]+' "$file" | sort -u)
  done < <(grep -rIlE '[ "]/(usr|lib)/' "$unpacked/usr/lib/$multiarch" \
    --include='*.cmake' --include='lib*.so' --include='lib*.a' 2>/dev/null)
  find "$unpacked" -type f -name '*.pc' -exec sed -i "s|^\([a-z_]*\)=/usr|\1=$unpacked/usr|" {} +
}

use_unpacked() {
  [[ -d $unpacked && $PATH != "$unpacked"/* ]] || return 0
  local usr=$unpacked/usr
  local libraries=$usr/lib/$multiarch:$unpacked/lib/$multiarch:$usr/lib
  # After the system's headers, or libstdc++'s #include_next would miss the C library's.
  local includes="-idirafter $usr/include/$multiarch -idirafter $usr/include"
  export PATH=$usr/bin:$PATH
  export LD_LIBRARY_PATH=$libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
  export LIBRARY_PATH=$libraries${LIBRARY_PATH:+:$LIBRARY_PATH}
  export CMAKE_PREFIX_PATH=$usr${CMAKE_PREFIX_PATH:+:$CMAKE_PREFIX_PATH}
  export CFLAGS="$includes ${CFLAGS:-}" CXXFLAGS="$includes ${CXXFLAGS:-}"
  # So that what is built also runs outside ./dev. The old tag covers indirect libraries too.
  export LDFLAGS="-Wl,--disable-new-dtags,-rpath,$libraries ${LDFLAGS:-}"
  export PKG_CONFIG_PATH=$usr/lib/$multiarch/pkgconfig:$usr/share/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}
}
