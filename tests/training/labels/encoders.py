"""An encoder that needs no download."""

from tests.support import STEPS, TOPIC_WORDS


def tiny_encoder(folder, words=()):
    """Saves an untrained BERT that knows the made-up dialogues' words, and returns its hf:FOLDER."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    known = {"the", *words}.union(*TOPIC_WORDS.values(), *(said for _, _, said in STEPS))
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(known)]
    BertTokenizer(vocab={piece: index for index, piece in enumerate(pieces)}).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    BertModel(BertConfig(vocab_size=len(pieces), max_position_embeddings=64, **sizes)).save_pretrained(folder)
    return f"hf:{folder}"
