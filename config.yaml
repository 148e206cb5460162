# Flags override this file, which overrides the defaults. docs/configuration.md has every setting.
problem: qr
evaluator: auto  # gpu where there is one, else emulator

# With no model, the tuner alone proposes and nothing is spent.
models:
#  - api: openai-chat
#    url: http://127.0.0.1:8080/v1
#    model: some-model
#    key_env: MY_KEY                    # the variable's name, never the key; leave it out if the server needs none
#    price: {input: 3.0, output: 15.0}  # dollars for a million tokens

# With no budget, a run ends after 500 attempts or 8 hours; the tuner alone on the emulator makes 8 attempts.
# budget: {attempts: 500, hours: 8, usd: 20}
