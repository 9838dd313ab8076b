/* bash.c - completion for bash 4 and later; it does not need the bash-completion package. */
#include "output.h"
#include "shells/shells.h"

static const char head[] =
    "# Written by 'pfw completion bash'.\n"
    "_pfw() {\n"
    "    local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD-1]}\n"
    "    local call=${COMP_WORDS[0]##*/} flags='' offer=()\n"
    "    # bash splits --name=value into three words.\n"
    "    if [[ $word == = ]]; then\n"
    "        word=''\n"
    "    elif [[ $previous == = ]]; then\n"
    "        previous=${COMP_WORDS[COMP_CWORD-2]}\n"
    "    fi\n"
    "    if [[ $call != dftracer_* ]]; then\n"
    "        call=pfw\n"
    "        ((COMP_CWORD > 1)) && call=\"pfw ${COMP_WORDS[1]}\"\n"
    "    fi\n"
    "    case $call in\n";

static const char tail[] = "    *) offer=(-f) ;;\n"
                           "    esac\n"
                           "    [[ $flags && $word == -* ]] && offer=(-W \"$flags\")\n"
                           "    COMPREPLY=()\n"
                           "    ((${#offer[@]})) || return 0\n"
                           "    [[ ${offer[0]} == -W ]] || compopt -o filenames 2>/dev/null\n"
                           "    mapfile -t COMPREPLY < <(compgen \"${offer[@]}\" -- \"$word\")\n"
                           "}\n";

/* Sets the arguments of compgen. */
static void print_offer(const pfw_option *flag)
{
    cli_print("offer=(");
    if (flag && cli_has_words(flag)) {
        cli_print("-W '");
        cli_print_words(flag);
        cli_print("'");
    } else if (flag && flag->names != PFW_NAMES_NOTHING) {
        cli_print("%s", flag->names == PFW_NAMES_DIRECTORY ? "-d" : "-f");
    }
    cli_print(")");
}

static void print_call(const cli_call *call)
{
    const pfw_option *operand = NULL;
    cli_print("    '%s')\n        case $previous in\n", cli_call_label(call).text);
    for (cli_walk at = {.call = call}; cli_walk_next(&at);) {
        if (!at.flag->name && !operand)
            operand = at.flag;
        if (!at.flag->name || !at.flag->value)
            continue;
        cli_print("        --%s", at.flag->name);
        if (at.flag->letter)
            cli_print(" | -%c", at.flag->letter);
        cli_print(") ");
        print_offer(at.flag);
        cli_print(" ;;\n");
    }

    cli_print("        *) ");
    print_offer(operand);
    cli_print(" flags='");
    for (cli_walk at = {.call = call}; cli_walk_next(&at);)
        if (at.flag->name)
            cli_print("--%s ", at.flag->name);
    cli_print("--help --version' ;;\n        esac ;;\n");
}

void cli_print_bash(void)
{
    cli_print("%s    pfw) ", head);
    print_offer(&(pfw_option){.names = PFW_NAMES_COMMAND});
    cli_print(" flags='--help --version' ;;\n");
    cli_each_call(print_call);
    cli_print("%scomplete -F _pfw pfw", tail);
    cli_print_alias_names();
    cli_print("\n");
}
