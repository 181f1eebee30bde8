package shell

const (
	grepOptions = "-e --regexp -A -B -C -m --max-count --context --after-context --before-context --exclude --exclude-dir"
	nodeOptions = "-w --workspace --filter -F --loglevel --tag"
	kubeOptions = "-n --namespace --context -l --selector -o --output -c --container --tail --since --field-selector --sort-by"
)

// syntaxes has the programs whose arguments are not just paths that they may use. A key may have several names.
var syntaxes = []struct {
	names string
	syntaxOf
}{
	{"echo printf : true false test [ sleep seq expr tr basename dirname pwd whoami id uname nproc uptime free which type whereis " +
		"ps pgrep lsof netstat wait jobs shift return clear tput locale groups arch yes cal getconf kill pkill printenv hostname apply_patch",
		syntaxOf{operands: plain}},
	{"date", syntaxOf{operands: plain, plain: "-d --date", reads: "-f --file", unsafe: "-s --set"}},
	{"mktemp", syntaxOf{operands: writes, writes: "-p --tmpdir"}},
	{"ls stat du df realpath readlink", syntaxOf{operands: lists, reads: "--files0-from"}},
	{"tree", syntaxOf{operands: lists, plain: "-L -I -P", writes: "-o", unsafe: "-R"}},
	{"cat tac nl wc head tail cmp comm diff paste join column fold fmt rev expand od hexdump strings file cksum md5sum md5 sha1sum " +
		"sha256sum sha512sum shasum zcat more bc cloc tokei nm objdump readelf", syntaxOf{operands: reads, unsafe: "--files0-from --compile"}},
	{"less bat", syntaxOf{operands: reads, writes: "-o -O --log-file", unsafe: "--pager"}},
	{"base64", syntaxOf{operands: reads, writes: "-o --output"}},
	{"cut", syntaxOf{operands: reads, plain: "-d -f -c -b --delimiter --fields"}},
	{"sort", syntaxOf{operands: reads, plain: "-t -k -S", writes: "-o --output -T", unsafe: "--compress-program --files0-from"}},
	{"uniq xxd", syntaxOf{operands: reads, plain: "-f -s -w -l -g"}},
	{"grep egrep fgrep zgrep", syntaxOf{operands: reads, script: "-e --regexp -f --file", plain: grepOptions, reads: "-f --file --include"}},
	{"rg ag ack", syntaxOf{operands: reads, script: "-e --regexp -f --file --files", plain: grepOptions + " -t -T --type --type-not -r --replace --color -j --sort --max-depth",
		reads: "-f --file -g --glob --iglob", unsafe: "--pre --hostname-bin --pager"}},
	{"fd", syntaxOf{operands: lists, script: "--none", plain: "-e --extension -t --type -d --max-depth -E --exclude", unsafe: "-x -X --exec --exec-batch"}},
	{"jq yq", syntaxOf{operands: reads, script: "-f --from-file", plain: "--indent -o", reads: "-f --from-file"}},
	{"sed gsed", syntaxOf{operands: reads, script: "-e --expression", plain: "-e --expression -l", unsafe: "-f --file"}},
	{"awk gawk mawk", syntaxOf{operands: reads, script: "--none", plain: "-F -v", strict: true, stops: true}},
	{"json.tool", syntaxOf{plain: "--indent"}},

	{"touch", syntaxOf{operands: writes, plain: "-d -t --date", reads: "-r --reference"}},
	{"mkdir", syntaxOf{operands: writes, plain: "-m --mode"}},
	{"tee rmdir chmod chown", syntaxOf{operands: writes}},
	{"rm unlink", syntaxOf{operands: removes}},
	{"shred truncate", syntaxOf{operands: wipes, plain: "-s --size -n"}},
	{"cp mv ln install", syntaxOf{operands: plain, plain: "-S --suffix -m --mode", writes: "-t --target-directory", unsafe: "--parents --strip-program"}},
	{"tar", syntaxOf{operands: reads, strict: true, plain: "--exclude --strip-components -f --file", uses: "-C --directory",
		flags: "-c -x -t -z -j -J -v -p -a -k -O --create --extract --list --gzip --xz --zstd --bzip2 --verbose --exclude-vcs --no-same-owner --version"}},
	{"unzip", syntaxOf{operands: reads, writes: "-d", unsafe: "-:"}},
	{"zip", syntaxOf{plain: "-x", unsafe: "-T -m --move --unzip-command -@"}},
	{"patch", syntaxOf{plain: "-p", reads: "-i --input", writes: "-o --output", enters: "-d --directory"}},
	{"curl", syntaxOf{operands: fetches, strict: true, reads: "-T --upload-file --cacert", writes: "-o --output -D --dump-header --output-dir",
		plain: "-X --request -H --header -d --data --data-raw --data-binary --data-urlencode --json -F --form -u --user -b --cookie -w --write-out " +
			"-m --max-time --connect-timeout --retry --retry-delay -A --user-agent",
		flags: "-s -S -f -L -I -i -v -k -O -N -4 -6 -V -# --silent --show-error --fail --fail-with-body --location --head --include --verbose --insecure " +
			"--remote-name --compressed --version --retry-connrefused"}},
	{"wget", syntaxOf{operands: fetches, strict: true, reads: "--post-file --body-file", writes: "-O --output-document -P --directory-prefix",
		plain: "--post-data --body-data --method --header -T --timeout -t --tries", flags: "-q -c -S -nv --quiet --continue --spider --version"}},

	{"env", syntaxOf{wraps: true, flags: "-i --ignore-environment", plain: "-u --unset", enters: "-C --chdir", runs: "-S --split-string"}},
	{"command builtin exec nohup setsid busybox cross-env caffeinate", syntaxOf{wraps: true, flags: "-p -v -V"}},
	{"time", syntaxOf{wraps: true, flags: "-p -v -l", plain: "-f", writes: "-o"}},
	{"nice ionice stdbuf", syntaxOf{wraps: true, plain: "-n -c -i -o -e --adjustment"}},
	{"timeout gtimeout", syntaxOf{wraps: true, skip: 1, plain: "-s --signal -k --kill-after", flags: "--preserve-status --foreground"}},
	{"sudo doas", syntaxOf{wraps: true, plain: "-u -g", flags: "-E -n -H"}},
	{"watch", syntaxOf{wraps: true, plain: "-n --interval", flags: "-d -t"}},
	{"xargs", syntaxOf{wraps: true, plain: "-I -n -P -L --max-args --max-procs", flags: "-0 -r -t --null --no-run-if-empty"}},
	{"npx bunx uvx", syntaxOf{wraps: true, flags: "-y --yes --no-install --no -q --quiet"}},

	{"sh bash zsh dash ksh", syntaxOf{stops: true, strict: true, plain: "-o", flags: "-c -e -u -x -v -l -n -s --login --noprofile --norc --version"}},
	{"python", syntaxOf{stops: true, strict: true, plain: "-W -X", unsafe: "-c", flags: "-m -u -B -O -E -I -s -S -q -V --version"}},
	{"node tsx ts-node", syntaxOf{stops: true, words: true, unsafe: "-e --eval -p --print -pe -r --require --import --loader --experimental-loader -i --interactive --run"}},
	{"ruby", syntaxOf{stops: true, strict: true, plain: "-I", flags: "-v -c -w --version"}},
	{"php", syntaxOf{stops: true, strict: true, flags: "-v -l -m --version"}},
	{"perl", syntaxOf{stops: true, strict: true, plain: "-e -E", flags: "-p -n -i -l -w -0 -7 -v --version"}},

	{"go", syntaxOf{words: true, plain: "-run -bench -skip -tags -fuzz -f -gcflags -ldflags", writes: "-o", enters: "-C", runs: "-exec -toolexec", unsafe: "-vettool -overlay"}},
	{"make gmake", syntaxOf{enters: "-C --directory", uses: "-f --file --makefile", unsafe: "-E --eval"}},
	{"npm pnpm yarn bun", syntaxOf{words: true, plain: nodeOptions, enters: "--prefix -C --dir --cwd", unsafe: "--script-shell --node-options --registry --userconfig",
		flags: "-s --silent -q --quiet -r --recursive --workspaces -ws --if-present --offline --parallel"}},
	{"cargo", syntaxOf{plain: "-p --package --features -F", flags: "-q --quiet -v --verbose --locked --offline --frozen", unsafe: "--config"}},
	{"uv poetry pip", syntaxOf{flags: "-q --quiet -v", enters: "--directory", reads: "-r --requirement"}},
	{"pytest", syntaxOf{plain: "-k -m"}},
	{"jest vitest mocha playwright", syntaxOf{words: true, plain: "-t --testNamePattern -g --grep"}},
	{"gcc g++ cc c++ clang clang++", syntaxOf{words: true, writes: "-o", plain: "-I -L -D -isystem", unsafe: "-wrapper -fplugin -B"}},
	{"cmake", syntaxOf{words: true, plain: "-G -D", unsafe: "-E -P"}},
	{"docker podman docker-compose", syntaxOf{plain: "-p --project-name --profile --format --filter -t --tag --tail", unsafe: "-H --host --context"}},
	{"kubectl helm", syntaxOf{plain: kubeOptions, unsafe: "--kubeconfig --server -s --raw --post-renderer"}},
	{"terraform tofu", syntaxOf{words: true, enters: "-chdir"}},
	{"gh", syntaxOf{plain: "-R --repo --json -q --jq -S --search -t --title -b --body -X --method"}},
}

// runners start a program of the project's dependencies, by their subcommand.
const runners = "npm:exec npm:x pnpm:exec pnpm:dlx yarn:exec yarn:dlx bun:x uv:run poetry:run pipenv:run pdm:run hatch:run pipx:run bundle:exec coverage:run"

var runnerSyntax = syntaxOf{wraps: true, plain: "--with --python --extra --group --source", flags: "-y --yes -q --quiet --frozen --locked --no-sync --all-extras --dev -m"}

func syntaxFor(name string) *syntaxOf {
	for i := range syntaxes {
		if among(name, syntaxes[i].names) {
			return &syntaxes[i].syntaxOf
		}
	}
	return &syntaxOf{}
}
