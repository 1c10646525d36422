from random import Random
from xml.etree import ElementTree

import pytest
from rich.cells import cell_len

from fctui.core.base.errors import InputError
from fctui.xiangqi.game.diagram import board_cells, board_svg
from fctui.xiangqi.game.notation import NOTATIONS, read_move, write_move, write_moves
from fctui.xiangqi.game.pgn import read_pgn, write_pgn
from fctui.xiangqi.game.records import Record
from fctui.xiangqi.game.rules import START, Game, iccs
from fctui.xiangqi.game.starts import random_start
from tests.xiangqi.tiny import played

OPENING = {
    "iccs": "h2e2 h9g7 h0g2 i9h9 i0h0 g6g5",
    "wxf": "C2=5 H8+7 H2+3 R9=8 R1=2 P7+1",
    "chinese": "炮二平五 马8进7 马二进三 车9平8 车一平二 卒7进1",
}


@pytest.mark.parametrize(
    "text",
    [
        *OPENING.values(),
        "Che2 Hg7 Hg2 Rh9 Rh0 g5",
        "H2-E2 n8+7 h2+3 r9.8 R1.2 p7+1",
        "砲二平五 馬８進７ 傌二進三 車９平８ 俥一平二 卒７進１",
    ],
)
def test_an_opening_in_every_notation(text):
    game = played(START, text)
    assert {notation: " ".join(write_moves(game, notation)) for notation in NOTATIONS} == OPENING


@pytest.mark.parametrize(
    ("fen", "move", "wxf", "chinese"),
    [
        ("4k4/9/9/9/R8/9/R8/9/9/3K5 w", "a5b5", "R+=8", "前车平八"),
        ("4k4/9/9/9/r8/9/r8/9/9/3K5 b", "a5a7", "R--2", "后车退2"),
        ("4k4/9/9/9/9/9/9/5A3/9/3K1A3 w", "f2e1", "A4-5", "仕四退五"),
        ("4k4/9/2P6/2P6/2P6/9/9/9/9/3K5 w", "c6d6", "P==6", "中兵平六"),
        ("4k4/2P6/2P6/2P6/2P6/9/9/9/9/3K5 w", "c6b6", "3P=8", "三兵平八"),
        ("4k4/9/2P3P2/2P3P2/9/9/9/9/9/3K5 w", "g7g8", "+3+1", "前三进一"),
    ],
)
def test_like_pieces_on_a_file(fen, move, wxf, chinese):
    game = Game(fen)
    assert [write_move(game, read_move(game, move), notation) for notation in ("wxf", "chinese")] == [
        wxf,
        chinese,
    ]
    assert iccs(read_move(game, wxf)) == iccs(read_move(game, chinese)) == move


@pytest.mark.parametrize(
    ("fen", "moves"),
    [
        (
            "3k5/9/2P3P2/2P3P2/4P4/9/9/9/9/4K4 w",
            {
                "一兵平四": "g7f7",
                "二兵平四": "g6f6",
                "三兵平六": "c7d7",
                "四兵平六": "c6d6",
                "兵五进一": "e5e6",
            },
        ),
        ("4k4/9/9/9/9/2p3p2/2p3p2/2p6/9/3K5 b", {"一卒進１": "c2c1", "三卒平２": "c4b4", "五卒平８": "g4h4"}),
        ("3k5/2P6/2P6/2P6/2P6/9/9/9/9/4K4 w", {"一兵平八": "c8b8", "四兵平八": "c5b5"}),
        (
            "4k4/9/3n5/2PP5/9/R8/9/R6C1/9/3K5 w",
            {"R4b4": "a4b4", "R2a3": "a2a3", "Ra2a1": "a2a1", "Ce2+": "h2e2", "Ke0": "", "C2e2": "h2e2"}
            | {"c7": "c6c7", "dxd7": "d6d7", "de6": "d6e6", "cb6": "c6b6", "H2g2": "h2g2", "Ra3": ""},
        ),
    ],
)
def test_numbered_pawns_and_xboards_moves(fen, moves):
    for text, move in moves.items():
        if move:
            assert iccs(read_move(Game(fen), text)) == move
        else:
            with pytest.raises(InputError, match=r"face each other|could be a2a3 or a4a3"):
                read_move(Game(fen), text)


def test_a_move_that_is_unclear_or_impossible_is_refused():
    with pytest.raises(InputError, match="could be a3b3 or a5b5"):
        read_move(Game("4k4/9/9/9/R8/9/R8/9/9/3K5 w"), "R9=8")
    with pytest.raises(InputError, match="no piece of Red's can move so"):
        read_move(Game(), "车一进五")
    with pytest.raises(InputError, match="is no move"):
        read_move(Game(), "O-O")


@pytest.mark.parametrize("notation", NOTATIONS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16"])
def test_random_games_survive_pgn(notation, encoding, tmp_path):
    random, records = Random(notation + encoding), []
    for level in ("full", "middlegame"):
        game = random_start(level, random, 120, held_out=False)
        while not game.ending:
            game.play(random.choice(game.legal_moves()))
        records.append(Record.of(game, red='许 "银" 川]\\', black="b"))
    (path := tmp_path / "games.pgn").write_text(write_pgn(records, notation), encoding, newline="\r\n")
    for number, record in enumerate(records, 1):
        read = read_pgn(path, number)
        assert (read.start, read.plies, read.red, read.result) == (
            record.start,
            record.plies,
            record.red,
            record.result,
        )


def test_a_pgn_as_people_write_it(tmp_path):
    (path := tmp_path / "game.pgn").write_text(
        '[Game "Chinese Chess"]\n[Result "0-1"]\n{a (note}\n1.炮二平五 马8进7!? '
        "(1... 炮8平5 (1... 马2进3)) $1\n"
        "; a remark\n2．H2+3 2... R9.8\n  3. i0-h0　卒７进１ 0-1\n"
    )
    record = read_pgn(path)
    assert (record.game().moves, record.conclusion) == (
        played(START, OPENING["iccs"]).moves,
        "Black wins by decision",
    )
    path.write_text("1. 炮二平五 马8进7 2. 车一进五")
    with pytest.raises(InputError, match=r"game\.pgn, move 2: 车一进五 is illegal"):
        read_pgn(path)
    with pytest.raises(InputError, match="has 1 game, so there is no game 2"):
        read_pgn(path, 2)


def test_a_pgn_keeps_the_tags_that_we_do_not_interpret(tmp_path):
    tags = [
        '[Game "Xiangqi"]',
        '[Site "北京"]',
        '[RedTeam "a \\"b\\""]',
        '[Round ""]',
        f'[Note "{"x" * 280}"]',
    ]
    (path := tmp_path / "game.pgn").write_text("\n".join([*tags, '[format "WXF"]', "1. C2=5 *"]), "gbk")
    written = write_pgn([read_pgn(path)], "iccs").splitlines()
    assert set(tags) <= set(written)
    assert [line for line in written if "format" in line.lower()] == ['[Format "ICCS"]']


@pytest.mark.parametrize(
    ("encoding", "red", "black", "moves"),
    [
        ("gbk", "洪智", "蒋川", "H2-E2 H9-G7"),
        ("gbk", "胡榮華", "呂欽", "H2-E2 H9-G7"),
        ("gbk", "胡榮華", "呂欽", "炮二平五 馬８進７"),
        ("cp950", "許銀川", "呂欽", "H2-E2 H9-G7"),
        ("cp950", "", "", "炮二平五 馬８進７"),
    ],
)
def test_gbk_and_big5_are_told_apart(encoding, red, black, moves, tmp_path):
    (path := tmp_path / "game.pgn").write_text(f'[Red "{red}"]\n[Black "{black}"]\n1. {moves} *', encoding)
    record = read_pgn(path)
    assert (record.red, record.black, record.game().moves) == (red, black, played(START, "h2e2 h9g7").moves)


def test_a_pgn_in_no_known_encoding_is_refused(tmp_path):
    (path := tmp_path / "game.pgn").write_bytes(b"1. h2e2 {\xff\xff}")
    with pytest.raises(InputError, match="is not clearly UTF-8, UTF-16, GBK or Big5"):
        read_pgn(path)


def test_a_board_lines_up_and_its_svg_marks_the_last_move():
    game = played(START, "h2e2")
    for latin in (False, True):
        rows = ["".join(text for text, _ in line) for line in board_cells(game, latin=latin, cursor=22)]
        assert len(rows) == 20
        assert {cell_len(row) for row in rows[0:19:2]} == {38}
        assert {cell_len(row) for row in rows[1:19:2]} == {36}
        assert ("[C ]" if latin else "[炮]") in rows[14]
    svg = ElementTree.fromstring(board_svg(game))
    assert (svg.get("width"), len(svg.findall("{*}circle"))) == ("400", 32)
    assert [mark.get("x") for mark in svg.findall("{*}rect")[1:]] == ["300", "180"]
