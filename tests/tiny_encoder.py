"""A made-up encoder, saved as sentence-transformers would. It knows that the words of one topic are alike."""

import json

import numpy as np
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

WIDTH, LAYERS, HEADS = 16, 4, 2


def write_encoder(folder, pooling="mean_tokens", length=48, prompt=None, seed=0):
    random, topics = np.random.default_rng(seed), [f"t{topic}x{word}" for topic in range(8) for word in range(9)]
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "query", *(f"w{word}" for word in range(60)), *topics]
    vectors = random.normal(0, 0.3, (len(words), WIDTH))
    vectors[-len(topics) :] += np.repeat(random.normal(0, 1, (8, WIDTH)), 9, axis=0)
    vectors[5 : -len(topics)] = vectors[5 : -len(topics)] / 3 + vectors[0]
    weights = {"embeddings.word_embeddings.weight": vectors}
    weights |= {
        f"embeddings.{name}_embeddings.weight": random.normal(0, 0.02, (size, WIDTH))
        for name, size in (("position", 64), ("token_type", 2))
    }
    shapes = dict.fromkeys(
        ["attention.self.query", "attention.self.key", "attention.self.value", "attention.output.dense"], (WIDTH, WIDTH)
    )
    shapes |= {"intermediate.dense": (2 * WIDTH, WIDTH), "output.dense": (WIDTH, 2 * WIDTH)}
    shapes |= dict.fromkeys(["attention.output.LayerNorm", "output.LayerNorm"], (WIDTH,))
    parts = {f"encoder.layer.{layer}.{name}": shape for layer in range(LAYERS) for name, shape in shapes.items()}
    for name, shape in (parts | {"embeddings.LayerNorm": (WIDTH,)}).items():
        weights[f"{name}.weight"] = random.normal("Norm" in name, 0.1, shape)
        weights[f"{name}.bias"] = random.normal(0, 0.05, shape[0])

    tokenizer = Tokenizer(models.WordLevel({word: number for number, word in enumerate(words)}, "[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    config = {"model_type": "bert", "hidden_act": "gelu", "max_position_embeddings": 64, "layer_norm_eps": 1e-12}
    files = {
        "config.json": config | {"num_hidden_layers": LAYERS, "num_attention_heads": HEADS},
        "modules.json": [{"path": "", "type": "models.Transformer"}, {"path": "1_Pooling", "type": "models.Pooling"}],
        "1_Pooling/config.json": {"pooling_mode_lasttoken": False, f"pooling_mode_{pooling}": True},
        "sentence_bert_config.json": {"max_seq_length": length},
        "config_sentence_transformers.json": {"prompts": {"q": prompt}, "default_prompt_name": "q"} if prompt else {},
    }
    (folder / "1_Pooling").mkdir(parents=True)
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    tokenizer.save(str(folder / "tokenizer.json"))
    save_file({name: array.astype(np.float32) for name, array in weights.items()}, folder / "model.safetensors")
    return folder
