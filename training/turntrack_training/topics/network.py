"""The neural topic trackers: one encoder, and either the paper's window or a state carried through the call."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from turntrack.intake.text import PADDING, UNKNOWN
from turntrack_training.topics.architectures import Neural
from turntrack_training.topics.batches import IGNORED, Batch, Coder
from turntrack_training.topics.counts.blend import Blend
from turntrack_training.topics.familiarity.chain import Familiarity

MEANING_SCALE = 6.0  # a sentence vector has length 1, which the pooled features would drown
_FORESEEN_WORDS = 512
_LAG_WEIGHT = 0.5  # of each lag's loss, beside the live tag's
_MAX = 2  # the mode of embedding_bag that also gives the rows which it chose


class WordVectors(NamedTuple):
    vectors: Tensor  # [word, dimension]; or each turn's doc2vec vector
    rows: Tensor  # [token]: its row in `vectors`


class Convolution(nn.Module):
    """Convolution and max-pooling, once for each utterance.

    The maximum takes in every window that touches the utterance, and one of pure padding. More padding then
    changes nothing, so batches need no mask and an empty utterance has features too.
    """

    def __init__(self, words: int, architecture: Neural) -> None:
        super().__init__()
        self.widths = architecture.widths
        self.embedding = nn.Embedding(words, architecture.dimensions, padding_idx=PADDING)
        # These are counted after training, and exported with the filters.
        self.familiarity: Familiarity | None = None
        self.blend: Blend | None = None
        self.filters = nn.ModuleList(nn.Linear(m * architecture.dimensions, architecture.filters) for m in self.widths)

    def forward(self, words: WordVectors, starts: Tensor) -> Tensor:
        """[turn, feature]. A filter's value is a sum of table entries, one for each word under it.

        The best window is found without gradients, and only its entries are added up again with them. That takes a
        third of the time of a plain convolution.
        """
        places = torch.arange(len(words.rows) - max(self.widths) + 1, device=starts.device)
        pooled = []
        for width, layer in zip(self.widths, self.filters, strict=True):
            assert isinstance(layer, nn.Linear)
            table = F.linear(words.vectors, torch.cat(layer.weight.chunk(width, 1))).float()
            table = table.view(-1, layer.out_features)  # [word x place under the filter, filter]
            windows = width * words.rows.unfold(0, width, 1)[: len(places)] + places.new_tensor(range(width))
            values = F.embedding_bag(windows, table.detach(), mode="sum")
            best = torch.embedding_bag(values, places, starts, mode=_MAX)[3]  # [turn, filter]
            pooled.append(sum(table.gather(0, rows.take(best)) for rows in windows.T.contiguous()) + layer.bias)
        return torch.cat(pooled, 1).relu()


class Recurrence(nn.Module):
    """One direction of the paper's recurrent layer, run from zero over each turn's window."""

    def __init__(self, inputs: int, architecture: Neural) -> None:
        super().__init__()
        self.is_lstm, self.units = architecture.cell == "lstm", architecture.units
        gates = 4 * self.units if self.is_lstm else self.units
        self.input = nn.Linear(inputs, gates)
        self.hidden = nn.Linear(self.units, gates, bias=False)

    def forward(self, inputs: Tensor, rows: Tensor, present: Tensor) -> Tensor:
        """[turn, step, unit], from [turn, feature] and the [turn, step] rows of each window."""
        projected = self.input(inputs)
        hidden = cell = projected.new_zeros(len(rows), self.units)
        states = []
        for step in range(rows.shape[1]):
            gates = projected.index_select(0, rows[:, step])
            gates = gates + self.hidden(hidden) if step else gates
            if self.is_lstm:
                enter, keep, candidate, show = gates.chunk(4, 1)
                cell = (keep.sigmoid() * cell + enter.sigmoid() * candidate.tanh()) * present[:, step, None]
                hidden = show.sigmoid() * cell.tanh()
            else:
                hidden = gates.tanh() * present[:, step, None]
            states.append(hidden)
        return torch.stack(states, 1)


class Output(NamedTuple):
    logits: Tensor  # [turn, tag]
    loss: Tensor
    lagged: Tensor | None = None  # [turn, lag - 1, tag]: the logits of the turn so far back, where the call has one


class TopicNetwork(nn.Module):
    def __init__(self, coder: Coder, architecture: Neural) -> None:
        super().__init__()
        self.architecture = a = architecture
        self.speakers = len(coder.speakers) + 1
        self.cnn = Convolution(len(coder.vocabulary), a) if a.convolutional else None
        self.features = len(a.widths) * a.filters if a.convolutional else a.dimensions
        self.speaker_turns = 1 if a.carried else min(2, a.window)
        self.meanings = coder.encoder.width if coder.encoder else 0  # the size of a sentence vector
        size = a.channels * self.features + self.meanings + self.speaker_turns * self.speakers
        self.gru = nn.GRU(size, a.units, batch_first=True) if a.carried else None
        directions = 0 if a.carried or not a.cell else 1 + a.bidirectional
        self.directions = nn.ModuleList(Recurrence(size, a) for _ in range(directions))
        size = a.units + self.features + self.meanings if a.carried else directions * a.units or size
        self.tagger = nn.Linear(size, len(coder.tags))
        # Each reads the values of a turn, and beside them those of the turns that have followed it.
        self.lag_taggers = nn.ModuleList(nn.Linear((2 + i) * size, len(coder.tags)) for i in range(a.lags))
        self.act_tagger = nn.Linear(size, len(coder.acts)) if a.act_weight and coder.acts else None
        self.foresight = nn.Linear(a.units, _FORESEEN_WORDS) if a.foresight_weight else None

    def embed(self, batch: Batch) -> WordVectors:
        """Apart from `forward`, so that adversarial training can nudge the result. Each token then has its own row."""
        if self.cnn is None:
            return WordVectors(batch.tokens, batch.starts)
        tokens = batch.tokens
        if self.training and self.architecture.word_dropout:
            dropped = torch.rand(tokens.shape, device=tokens.device) < self.architecture.word_dropout
            tokens = tokens.masked_fill(dropped & (tokens != PADDING), UNKNOWN)
        if self.training and self.architecture.adversarial:
            return WordVectors(self.cnn.embedding(tokens), torch.arange(len(tokens), device=tokens.device))
        distinct, rows = tokens.unique(return_inverse=True)
        return WordVectors(self.cnn.embedding(distinct), rows)

    def forward(self, batch: Batch, words: WordVectors) -> Output:
        a = self.architecture
        pooled = self.cnn(words, batch.starts) if self.cnn else words.vectors
        speakers = F.one_hot(batch.speakers, self.speakers).float()
        if self.gru:
            if self.meanings:  # some turns lose their words, so that it learns to go by their meaning too
                pooled = torch.cat([self._drop_turns(pooled, a.wording_dropout), MEANING_SCALE * batch.meanings], 1)
            pooled = self._drop_turns(self._drop(pooled), a.turn_dropout)
            state = self._drop(_carry(self.gru, torch.cat([pooled, speakers], 1), batch.depths))
            logits, loss, lagged = self._tag(torch.cat([state, pooled], 1), batch)
            if self.foresight and self.training:
                loss = loss + a.foresight_weight * _next_words_loss(self.foresight(state).float(), batch)
            return Output(logits, loss, lagged)

        turns = torch.arange(len(pooled), device=pooled.device)
        back = torch.arange(a.window, device=pooled.device)
        rows, present = (turns[:, None] - back).clamp(min=0), back <= batch.depths[:, None]  # this turn comes first

        def earlier(values: Tensor, steps: int) -> Tensor:
            return values.index_select(0, rows[:, steps]) * present[:, steps, None]

        channels = [earlier(pooled, steps) for steps in range(min(2, a.channels))]
        if a.channels == 3:
            channels.append(torch.stack([earlier(pooled, steps) for steps in range(2, a.window)]).max(0).values)
        inputs = torch.cat(
            [self._drop(torch.cat(channels, 1)), *(earlier(speakers, s) for s in range(self.speaker_turns))], 1
        )
        if not self.directions:
            return self._tag(inputs, batch)

        states = [self.directions[0](inputs, rows.flip(1), present.flip(1)).flip(1)]
        states += [backward(inputs, rows, present) for backward in self.directions[1:]]
        # As in the paper, the whole window is tagged in training, and only its last turn is emitted.
        logits = self.tagger(self._drop(torch.cat(states, 2))).float()
        return Output(
            logits[:, 0], _loss(logits.flatten(0, 1), batch.tags[rows].masked_fill(~present, IGNORED).flatten())
        )

    def _drop(self, values: Tensor) -> Tensor:
        """As `F.dropout`, whose own random numbers are several times slower."""
        share = self.architecture.dropout
        return (
            values * (torch.rand_like(values, dtype=torch.float).ge_(share) / (1 - share)) if self.training else values
        )

    def _drop_turns(self, values: Tensor, share: float) -> Tensor:
        return values * (torch.rand_like(values[:, :1]) >= share) if self.training else values

    def _tag(self, values: Tensor, batch: Batch) -> Output:
        logits = self.tagger(values).float()
        loss = _loss(logits, batch.tags)
        if self.act_tagger and self.training:
            loss = loss + self.architecture.act_weight * _loss(self.act_tagger(values).float(), batch.acts)
        lagged = []
        for lag, tagger in enumerate(self.lag_taggers, 1):
            lagged.append(tagger(torch.cat([values.roll(back, 0) for back in range(lag + 1)], 1)).float())
            targets = batch.tags.roll(lag).masked_fill(batch.depths < lag, IGNORED)
            loss = loss + _LAG_WEIGHT * _loss(lagged[-1], targets)
        return Output(logits, loss, torch.stack(lagged, 1) if lagged else None)


def _carry(gru: nn.GRU, inputs: Tensor, depths: Tensor) -> Tensor:
    dialogues = (depths == 0).cumsum(0) - 1
    longest = int(depths.max()) + 1
    places = dialogues * longest + depths
    padded = inputs.new_zeros((int(dialogues[-1]) + 1) * longest, inputs.shape[1]).index_copy(0, places, inputs)
    states: Tensor = gru(padded.view(-1, longest, inputs.shape[1]))[0]
    return states.flatten(0, 1).index_select(0, places).float()


def _next_words_loss(logits: Tensor, batch: Batch) -> Tensor:
    turns = batch.turn_of_token()
    foreseen = (batch.tokens > UNKNOWN) & (batch.tokens < _FORESEEN_WORDS) & (batch.depths[turns] > 0)
    return -logits.log_softmax(1)[turns[foreseen] - 1, batch.tokens[foreseen]].sum() / foreseen.sum().clamp(min=1)


def _loss(logits: Tensor, targets: Tensor) -> Tensor:
    return F.cross_entropy(logits, targets, reduction="sum") / (targets != IGNORED).sum().clamp(min=1)
