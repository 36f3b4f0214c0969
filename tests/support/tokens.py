"""Count tokens with GPT-2's tokenizer, which needs more for commands than newer ones do."""

from functools import cache

from tests.support.needs import lacking


@cache
def _tokenizer():
    from tokenizers import Tokenizer

    try:
        return Tokenizer.from_pretrained("openai-community/gpt2").compile()
    except Exception as error:
        lacking(f"GPT-2's tokenizer from Hugging Face ({type(error).__name__})")


def real_tokens(text):
    return len(_tokenizer().encode(text).ids)
