"""A Qwen3-VL small enough to train on a CPU, with a byte-level tokenizer: the whole path with no download."""

import re
from typing import Any

import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from trainer.models.vlm.prompt import PROMPT, format_answer
from trainer.models.vlm.settings import FIRST_TINY

_SPECIAL = ("<|im_start|>", "<|im_end|>", "<|vision_start|>", "<|vision_end|>", "<|video_pad|>", "<|image_pad|>")


def tokenizer() -> Any:
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    bytewise = Tokenizer(models.BPE({character: number for number, character in enumerate(alphabet)}, []))
    bytewise.pre_tokenizer, bytewise.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    bytewise.add_special_tokens(list(_SPECIAL))
    # The fixed phrases are single tokens, to keep sequences short.
    bytewise.add_tokens([PROMPT, " seconds>", *re.split(r"0\.00", format_answer([(0, 0), (0, 0)]))])
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=bytewise, eos_token="<|im_end|>", pad_token="<|im_end|>"
    )


def config(name: str) -> Any:
    """Like the real model, it ties its embeddings, and its attention heads share keys and values."""
    is_first = name == FIRST_TINY
    words = tokenizer()
    _, end, vision_start, vision_end, video, image = words.convert_tokens_to_ids(list(_SPECIAL))
    rope = {"rope_type": "default", "rope_theta": 1000.0, "mrope_section": [8, 4, 4], "mrope_interleaved": True}
    text = {
        "vocab_size": len(words),
        "hidden_size": 128,
        "intermediate_size": 256,
        "num_hidden_layers": 3,
        "head_dim": 32,
    }
    vision = {"depth": 1, "hidden_size": 64, "intermediate_size": 128, "num_heads": 2, "out_hidden_size": 128}
    return transformers.Qwen3VLConfig(
        text_config=text
        | {
            "num_attention_heads": 4,
            "num_key_value_heads": 4 if is_first else 2,
            "rope_parameters": rope,
            "eos_token_id": end,
        },
        vision_config=vision | {"num_position_embeddings": 16, "deepstack_visual_indexes": [0]},
        tie_word_embeddings=not is_first,
        image_token_id=image,
        video_token_id=video,
        vision_start_token_id=vision_start,
        vision_end_token_id=vision_end,
    )
