"""Misuses of widely used tools, whose cure is the same on any machine. Light."""

from __future__ import annotations

from oncebitten.causes.cause import ARGUMENTS, Sign, for_any_task, misuse

_RG = ("rg ", "rg.exe")
_GIT = ("git ",)
_GH = ("gh ",)
_JQ = ("jq",)
_CARGO = ("cargo ",)

_SEARCH = (
    misuse(
        "rg-look-around",
        "rg's default engine has no look-around or backreferences. Add `-P` (`--pcre2`).",
        Sign(("error: look-around, including", "error: backreferences are not"), uses=_RG),
    ),
    misuse(
        "rg-multiline",
        "rg matches within one line, so a pattern can't hold `\\n`. Add `-U` (`--multiline`), or "
        "search for one line of it.",
        Sign(("is not allowed in a regex",), r"""(?:rg: )?the literal ['"]{1,2}\\n""", _RG),
    ),
    misuse(
        "rg-file-type",
        "rg has no file type `tsx`, `jsx` or `rs`: `ts` covers .tsx, `js` covers .jsx, and Rust "
        "is `rust`. Use one of those, or a glob such as `-g '*.tsx'`.",
        Sign(("unrecognized file type: ",), r"(?:rg: )?unrecognized file type: ", _RG),
        fact="rg has no file type `tsx`, `jsx` or `rs`. Use `ts`, `js` and `rust`, or a glob: `-g "
        "'*.tsx'`.",
    ),
    misuse(
        "rg-grep-flags",
        "rg does not take grep's flags: it is recursive and uses extended patterns by default. "
        "Drop `-E`, `-R` and `-r`, and write `-g '*.py'` for `--include`, `-g '!dir'` to "
        "exclude.",
        Sign(("unknown encoding",), r"(?:rg: error parsing flag -E|grep config error)", _RG),
        Sign(
            ("rg: unrecognized flag ", "error: Found argument '"),
            r"[^\n]{1,24}(?:--include|--exclude(?:-dir)?|-R)\b",
            _RG,
        ),
        fact="rg does not take grep's `-E`, `-r` or `--include`. Leave them out, and pick files "
        "with `-g '*.py'`.",
    ),
    misuse(
        "rg-literal-pattern",
        "rg reads a pattern as a regular expression, in which `(`, `[` and `{` are special. Put a "
        "backslash before each, in single quotes, or search for plain text with `-F`, one `-e` "
        "for each.",
        Sign(
            (
                "error: unclosed group",
                "error: unopened group",
                "error: repetition ",
                "error: unclosed c",
            ),
            uses=_RG,
            also=("regex parse error",),
        ),
        fact="rg fails on an unpaired `(`, `[` or `{` in a pattern. Escape it with a backslash in "
        "single quotes, or use `-F`.",
    ),
    misuse(
        "grep-literal-pattern",
        "grep reads brackets and parentheses in a pattern as syntax. Search for plain text with "
        "`grep -F`, or use `-E` with a backslash before each literal `(`, `[` and `{`.",
        Sign(
            ("grep: Unmatched ", "grep: parentheses not bal", "grep: brackets ([ ]) not bal"),
            uses=("grep",),
        ),
    ),
    misuse(
        "sed-delimiter",
        "sed's `s` command fails when its delimiter also occurs in the pattern or replacement. "
        "Use one that does not, as in `s#old/path#new/path#`.",
        Sign(
            ("unknown option to `s'", "bad flag in substitute command"),
            r"sed: (?:-e expression|\d: )",
            ("sed",),
        ),
    ),
    misuse(
        "find-exec-end",
        "find's `-exec` must end with an escaped semicolon or a plus. Write `-exec command {} \\;` "
        "or `-exec command {} +`.",
        Sign(("find: missing argument to `-exec'", "find: -exec: no terminating"), uses=("-exec",)),
    ),
    misuse(
        "xargs-quotes",
        "xargs treats quotes in its input as syntax. Separate the items with NUL: "
        "`tr '\\n' '\\0' | xargs -0 …`, or `find -print0`.",
        Sign(("xargs: unmatched ", "xargs: unterminated quote"), uses=("xargs",)),
    ),
    misuse(
        "jq-key-needs-quotes",
        'jq reads `-` in a key as a minus. Quote the key, as in `."my-key"` or `.["my-key"]`.',
        Sign(
            ("/0 is not defined",),
            r"jq: error: \w{1,60}/0 is not",
            _JQ,
            r"[ '\"]\.[\w.]{1,80}-[a-z]",
        ),
    ),
    misuse(
        "jq-echo-mangles-json",
        "This shell's `echo` turns `\\n` inside JSON into real line breaks. Write `printf '%s' "
        '"$json" | jq …`, or pipe the command straight into jq.',
        Sign(
            ("control characters from U+0000",),
            r"(?:jq: )?(?:parse )?error",
            _JQ,
            r"""\becho "?\$\{?\w{1,40}\}?"? ?\| ?jq""",
        ),
    ),
)

_GIT_ARGUMENTS = (
    misuse(
        "git-flag-after-path",
        "git takes its options before any path, and all that follows `--` for a path. Write "
        "`git COMMAND OPTIONS REVISIONS -- PATHS`.",
        Sign(
            ("must come before non-option", "used after filename"),
            r"fatal: (?:option|bad flag) '-",
            _GIT,
        ),
        Sign(("error: pathspec '-",), uses=(" -- ",)),
    ),
    misuse(
        "git-path-needs-separator",
        "git can't tell a path from a revision when no such file is in the working tree. Put `--` "
        "before a path, and give it from the current folder.",
        Sign(
            ("unknown revision or path not in",),
            r"fatal: ambiguous argument '([\w./-]{1,200}\.[a-z]{1,5})': unknown",
            _GIT,
            unless=r" -- ",
        ),
    ),
    misuse(
        "git-folder-is-file",
        "In a linked worktree `.git` is a file, not a folder. Get the real path with "
        "`git rev-parse --git-path NAME`.",
        Sign(
            ("Not a directory", "not a directory: .git/"),
            r"[\w/().-]{1,30}:[^\n]{0,60}[ '](\.git/)",
            (".git/",),
        ),
    ),
    misuse(
        "git-mv-untracked",
        "`git mv` moves only files that git tracks. Use plain `mv`, and then `git add`.",
        Sign(
            ("fatal: not under version control", "fatal: source directory is empty"), uses=("mv",)
        ),
    ),
    misuse(
        "git-stash-show-path",
        "`git stash show` takes no path. Use `git diff 'stash@{0}^' 'stash@{0}' -- PATH`.",
        Sign(("Too many revisions specified",), uses=("stash show",)),
    ),
    misuse(
        "git-no-stat",
        "`git show` and `git log` have no `--no-stat`, and print no statistics unless asked. Drop "
        "`--no-stat`; `-s` shows the message alone.",
        Sign(("fatal: unrecognized argument: --no-stat",), uses=_GIT),
    ),
    misuse(
        "git-exclude-pathspec",
        "git reads the character after `:!` as more pathspec magic. Write the long form: "
        "`':(exclude)PATH'`.",
        Sign(("fatal: Unimplemented pathspec magic",), uses=(":!", ":^")),
    ),
)

_GIT_BRANCHES = (
    misuse(
        "git-no-upstream",
        "A new branch has no upstream, so a plain `git push` fails. Push it with `git push -u "
        "origin HEAD`.",
        Sign(("has no upstream branch",), r"fatal: The current branch \S{1,200} has no", ("push",)),
    ),
    misuse(
        "git-rebase-with-changes",
        "git does not rebase over uncommitted changes. Add `--autostash`, which sets them aside "
        "and puts them back.",
        Sign(
            ("You have unstaged changes", "index contains uncommitted changes"),
            "error: cannot (?:pull with )?rebase: Yo",
            ("git ",),
            unless="--autostash|--continue",
        ),
    ),
    misuse(
        "git-divergent-pull",
        "git has no setting here for how to join branches that have diverged. Say which: "
        "`git pull --rebase`, or `git pull --no-rebase` to merge.",
        Sign(("fatal: Need to specify how to reconcile",), uses=("pull",)),
    ),
    misuse(
        "git-branch-in-other-worktree",
        "git refuses a branch that is checked out in another worktree. Work there (`git worktree "
        "list` shows where), or start from its commit with `git switch -c NEW BRANCH` or "
        "`--detach`.",
        Sign(
            ("is already checked out at", "is already used by worktree"),
            r"fatal: '\S{1,200}' is already ",
            ("checkout", "switch", "worktree add"),
            unless=r"\bgh pr merge",
        ),
        fact="git refuses a branch that another worktree has checked out. Start from it with `git "
        "switch -c NEW BRANCH` or `--detach`.",
    ),
)

_GH_CAUSES = (
    misuse(
        "gh-projects-classic",
        "This gh asks for Projects (classic), which GitHub has retired. To view, add "
        "`--json title,body,comments`; to edit, use `gh api -X PATCH repos/OWNER/REPO/pulls/N` "
        "(or `issues/N`) with `-f` fields.",
        Sign(("GraphQL: Projects (classic) is being deprecated",), uses=_GH),
        fact="`gh pr` and `gh issue` fail here on the retired Projects (classic). View with "
        "`--json title,body`; edit with `gh api -X PATCH`.",
    ),
    misuse(
        "gh-api-fields-post",
        "`gh api` sends a POST as soon as it has `-f` or `-F` fields. To read, add `-X GET`, or "
        "put the parameters in the quoted URL.",
        Sign(
            ("(HTTP 404)", "(HTTP 422)"),
            r"[^\n]{0,600}\(HTTP 4",
            ("gh api",),
            rf"\bgh api {ARGUMENTS}(?:-[fF] ['\"]?(?:per_page|page|q|recursive|since)="
            rf"|/contents/{ARGUMENTS}-[fF] ['\"]?ref=)",
            unless=r"-X ?[A-Z]|--method|graphql",
        ),
    ),
    misuse(
        "gh-api-typed-field",
        "`gh api -f` sends every value as a string. Use `-F` for a number or a boolean, and "
        "`--input FILE` for nested JSON.",
        Sign(
            ("is not of type", "is not a boolean", "is not an integer", "is not a number"),
            r"[^\n]{0,600}?For 'properties/",
            ("gh api",),
            r" -f ['\"]?\w{1,40}=['\"]?(?:\d|true|false|\$)",
        ),
    ),
    misuse(
        "gh-review-comment-path",
        "GitHub has two paths for a review comment. Read or edit it at "
        "`repos/OWNER/REPO/pulls/comments/ID`, without the pull request's number; reply at "
        "`repos/OWNER/REPO/pulls/NUMBER/comments/ID/replies`.",
        Sign(
            ("gh: Not Found (HTTP 404)",),
            r"[^\n]{0,600}gh: Not Found",
            ("/comments/",),
            r"/pulls/(?:\d{1,9}/comments/\d{1,20}(?![\d/])|comments/[\w${}]{1,40}/replies)",
        ),
        fact="In `gh api`, a review comment is at `pulls/comments/ID`, but a reply goes to "
        "`pulls/NUMBER/comments/ID/replies`.",
    ),
    misuse(
        "gh-api-repo-flag",
        "`gh api` has no `--repo` flag. Put the repository in the path: `repos/OWNER/REPO/…`.",
        Sign(("unknown flag: --repo", "unknown shorthand flag: 'R'"), also=("Usage:  gh api",)),
    ),
    misuse(
        "gh-jq-arguments",
        "gh's `--jq` takes one filter, and none of jq's flags such as `--arg` or `-r`. Pipe the "
        "JSON into `jq` itself.",
        Sign(
            ("unknown flag: --arg", "accepts ", "unknown command ", "unknown argument"),
            uses=_GH,
            command=rf"(?:--jq|-q) (?:--arg|-r )|\bgh {ARGUMENTS} --arg ",
        ),
    ),
    misuse(
        "gh-slurp-with-jq",
        "`gh api --slurp` can't be combined with `--jq`. Pipe its output into `jq`.",
        Sign(("the `--slurp` option is not supported with",), uses=_GH),
    ),
    misuse(
        "gh-jq-needs-json",
        "gh's `--jq` works only with `--json`. Add `--json` with the fields that the filter reads.",
        Sign(("cannot use `--jq` without specifying `--json`",), uses=_GH),
    ),
    misuse(
        "gh-checks-fields",
        "`gh pr checks --json` has no `status` or `conclusion`. Ask for `name,state,bucket,link`.",
        Sign(
            ("Unknown JSON field: ",),
            r'Unknown JSON field: "(?:status|conclusion|detailsUrl|url)"',
            ("pr checks",),
            rf"pr checks{ARGUMENTS}--json \S{{0,100}}(?:status|conclusion|[uU]rl)",
        ),
    ),
    misuse(
        "gh-review-threads",
        "`gh pr view --json` has no field for review threads. Use "
        "`gh api repos/OWNER/REPO/pulls/N/comments`, or `gh api graphql` with `reviewThreads`.",
        Sign(('Unknown JSON field: "review',), r'[^\n]{27}(?:Threads|Comments)"', ("pr view",)),
        fact="`gh pr view --json` has no `reviewThreads`. Use `gh api graphql`, or `gh api` on "
        "`pulls/N/comments`.",
    ),
    misuse(
        "gh-merged-field",
        "`gh pr view --json` has no `merged` field. Ask for `state,mergedAt`.",
        Sign(('Unknown JSON field: "merged"',), uses=("gh pr ",)),
    ),
    misuse(
        "gh-diff-path",
        "`gh pr diff` takes no paths. Use `git diff BASE...HEAD -- PATH`, or filter its output.",
        Sign(("accepts at most 1 arg(s)",), uses=("gh pr diff",)),
    ),
    misuse(
        "gh-diff-stat",
        "`gh pr diff` has no `--stat`. Use `--name-only`, or `gh pr view --json files` for the "
        "counts.",
        Sign(("unknown flag: --stat",), uses=("gh pr diff",)),
    ),
    misuse(
        "gh-diff-too-large",
        "`gh pr diff` fails on a very large pull request. Fetch the branch, and use `git diff "
        "BASE...HEAD`.",
        Sign(("the diff exceeded the maximum",), r"could not find pull request diff", _GH),
    ),
    misuse(
        "gh-comment-outside-diff",
        "GitHub takes a review comment only on a line that is in the pull request's diff. Pick a "
        "line inside a hunk, or post it with `gh pr comment`.",
        Sign(
            ("pull_request_review_thread.",),
            r"[^\n]{0,400}pull_request_review_thread\.(?:line|path)",
            _GH,
        ),
    ),
    misuse(
        "gh-milestone-title",
        "gh's `--milestone` takes a milestone's whole title, exactly. List them with `gh api "
        "'repos/{owner}/{repo}/milestones' --jq '.[].title'`.",
        Sign(("could not add to milestone",), uses=_GH),
    ),
    misuse(
        "gh-unknown-label",
        "gh creates and changes nothing when a label is not in the repository. Pick one from `gh "
        "label list`, or omit `--label`.",
        Sign(("could not add label: ",), uses=_GH),
    ),
    misuse(
        "gh-own-pull-request",
        "GitHub lets nobody approve or request changes on their own pull request. Post the review "
        "with `gh pr review --comment`.",
        Sign(("your own pull request",), r"[^\n]{0,200}Can ?not (?:approve|request changes)", _GH),
    ),
    misuse(
        "gh-log-of-running-run",
        "gh gives a run's logs only once all of it has ended. For a job that has, use "
        "`gh api repos/OWNER/REPO/actions/jobs/JOB_ID/logs`; or wait with `gh run watch`.",
        Sign(("is still in progress; log",), r"run \d{1,20} is still in progress", ("--log",)),
        fact="`gh run view --log` fails until the whole run ends. For a finished job use `gh api "
        "repos/OWNER/REPO/actions/jobs/ID/logs`.",
    ),
    misuse(
        "gh-branch-not-pushed",
        "`gh pr create` needs the branch on the remote. Run `git push -u origin HEAD` first, or "
        "name a pushed branch with `--head`.",
        Sign(("aborted: you must first push the current branch",), uses=("pr create",)),
    ),
    misuse(
        "gh-merge-in-worktree",
        "After merging, gh could not switch to the base branch, which another worktree has. The "
        "merge itself has probably gone through: confirm with `gh pr view --json state`.",
        Sign(
            ("is already checked out at", "is already used by worktree"),
            r"failed to run git: fatal: ",
            ("gh pr merge",),
        ),
        fact="In a worktree, `gh pr merge --delete-branch` can fail after it merges. Confirm with "
        "`gh pr view --json state`.",
    ),
)

_LANGUAGES = (
    misuse(
        "cargo-test-one-filter",
        "`cargo test` takes one name filter. Put several after `--`, as in "
        "`cargo test -- first second`, or run one command for each.",
        Sign(
            ("error: unexpected argument '",),
            r"error: unexpected argument '\w",
            _CARGO,
            also=("Usage: cargo test", "Usage: cargo.exe test"),
        ),
        # A filter has cut the usage off, but only a test's name looks like this.
        Sign(
            ("error: unexpected argument '",),
            r"error: unexpected argument '(?:test_|\w{1,80}::)",
            ("cargo test",),
        ),
    ),
    misuse(
        "cargo-test-harness-flag",
        "`cargo test` takes the test binary's flags, such as `--exact`, only after `--`, as in "
        "`cargo test NAME -- --nocapture`.",
        Sign(
            ("error: unexpected argument '--",),
            r"[^\n]{28}--(?:nocapture|no-capture|exact|ignored|test-threads|show-output|list)\b",
            ("cargo test",),
        ),
    ),
    misuse(
        "cargo-no-library",
        "cargo's `--lib` fails for a package that has only binaries. Use `--bins`, or `--bin "
        "NAME`.",
        Sign(("error: no library targets found",), uses=("--lib",)),
    ),
    misuse(
        "go-flags-before-packages",
        "`go build` and `go vet` take their flags before the packages. Write "
        "`go build -o FILE ./cmd`.",
        Sign(('malformed import path "-',), uses=("go build", "go vet", "go install")),
    ),
    misuse(
        "go-test-single-file",
        "Given a file, go compiles it without the rest of its package. Name the package's folder, "
        "as in `go test ./pkg -run TestName` or `go vet ./pkg`.",
        Sign(
            ("# command-line-arguments",),
            uses=(".go",),
            command=rf"\bgo (?:test|vet|build) {ARGUMENTS}\w\.go\b",
            also=("undefined: ",),
        ),
    ),
    misuse(
        "go-output-is-folder",
        "`go build` fails when the binary would have the name of a folder. Name it with `-o "
        "FILE`, or use `-o /dev/null` only to compile.",
        Sign(("already exists and is a directory",), r"go(?: build[^\n:]{0,200})?: build out"),
    ),
    misuse(
        "golangci-lint-2-flags",
        "golangci-lint 2 has other flags than version 1. Write `--default=none` for "
        "`--disable-all`, and `--output.text.path=stdout` or `--output.json.path=stdout` for "
        "`--out-format`.",
        Sign(
            ("Error: unknown flag: --disable-all", "Error: unknown flag: --out-format"),
            uses=("golangci-lint",),
        ),
        fact="golangci-lint 2 has `--default=none` for `--disable-all`, and "
        "`--output.text.path=stdout` for `--out-format`.",
    ),
    misuse(
        "pytest-xdist-missing",
        "pytest's `-n` needs the pytest-xdist plugin, which this environment lacks. Run pytest "
        "without it.",
        Sign(("unrecognized arguments: -n",), r"\S{1,80}: error: unrecognized", ("pytest",)),
    ),
    misuse(
        "pytest-timeout-missing",
        "pytest's `--timeout` needs the pytest-timeout plugin, which this environment lacks. Drop "
        "`--timeout`, and set the shell tool's own time limit.",
        Sign(("unrecognized arguments: --timeout",), r"\S{1,80}: error: unrecognized", ("pytest",)),
    ),
    misuse(
        "python-without-tomllib",
        "Python here is older than 3.11, and has no `tomllib`. Run a newer one, such as "
        "`python3.12` or `uv run python`.",
        Sign(("ModuleNotFoundError: No module named 'tomllib'",)),
    ),
    misuse(
        "vitest-jest-flags",
        "Vitest does not take Jest's flags. Give test files as plain arguments to `vitest run`, "
        "and write `--no-file-parallelism` for `--runInBand`.",
        Sign(
            ("CACError: Unknown option `--",),
            r"[^\n]{26}--(?:runInBand|testPathPatterns?|watchAll|runTestsByPath)`",
        ),
    ),
    misuse(
        "jest-path-patterns",
        "Jest 30 has no `--testPathPattern`. Write `--testPathPatterns`, or give the path as a "
        "plain argument.",
        Sign(('Option "testPathPattern" was replaced',), r" {0,4}Option "),
    ),
    misuse(
        "node-require-in-module",
        "Node runs code here as an ES module, which has no `require`. Use `import`, or give the "
        "file the extension `.cjs`.",
        Sign(("ReferenceError: require is not defined in ES module",)),
    ),
    misuse(
        "tsx-top-level-await",
        "tsx compiles code here as CommonJS, which has no top-level `await`. Wrap it in `(async "
        "() => { … })()`, or put it in a `.mts` file.",
        Sign(
            ('Top-level await is currently not supported with the "cjs"',),
            r"\S{1,300} ERROR: Top-level",
            ("tsx",),
        ),
    ),
    misuse(
        "npm-workspace-protocol",
        "npm does not know `workspace:` or `catalog:` versions, so this project uses another "
        "package manager. Use the one whose lock file is there: pnpm, yarn or bun.",
        Sign(("Unsupported URL Type",), r'npm (?:error|ERR!) [^\n"]{1,30}"(?:workspace|catalog):'),
    ),
    misuse(
        "dotnet-one-project",
        "`dotnet build` and `dotnet test` take exactly one project or solution. Name one, and run "
        "the command again for each other.",
        Sign(("MSB1008", "MSB1011"), r"MSBUILD : error MSB10", ("dotnet ",)),
    ),
)

_FORMATTERS = (
    misuse(
        "rustfmt-check",
        "The check only reports what rustfmt would change. Run `cargo fmt` with the same packages "
        "and without `--check`, and then check again.",
        Sign(
            ("Diff in ",),
            r"Diff in \S{1,400}\.rs(?::| at line )\d",
            ("fmt",),
            r"\bcargo [^\n;&|]{0,20}fmt",
        ),
        fact="`cargo fmt --check` only reports what it would change. Run `cargo fmt` after "
        "editing Rust, before the check.",
    ),
    misuse(
        "hook-changed-files",
        "A pre-commit hook reformatted some files, so the commit was not made. `git add` those "
        "files again, mend whatever else the hooks reported, and repeat the commit.",
        Sign(("- files were modified by this hook",), uses=("git commit",)),
        fact="A commit fails when a pre-commit hook reformats files. `git add` them again, and "
        "repeat the commit.",
    ),
    misuse(
        "hook-run-changed-files",
        "Some hooks fixed files by themselves, which counts as a failure. Mend whatever else they "
        "reported, and run the same command again.",
        Sign(("- files were modified by this hook",), uses=("pre-commit run", "prek run")),
        fact="`pre-commit run` fails when a hook fixes files by itself. Mend what else it "
        "reports, and run it again.",
    ),
)

CAUSES = (
    *for_any_task(*_SEARCH, *_GIT_ARGUMENTS),
    *_GIT_BRANCHES,
    *_GH_CAUSES,
    *_LANGUAGES,
    *_FORMATTERS,
)
