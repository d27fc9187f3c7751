# Model-written with sight of the parser, for the kinds of goal that the other files have few of.
- say: "move yellow a bit to the left"
  scene: toys
  means: [[shifted, yellow, left]]
- say: "move red left"
  scene: toys
  means: [[shifted, red, left]]
- say: "move blue to the right"
  scene: toys
  means: [[shifted, blue, right], [area, blue, right]]
- say: "slide purple to the front"
  scene: toys
  means: [[shifted, purple, front], [area, purple, front]]
- say: "push green back 6 cm"
  scene: toys
  means: [[shifted, green, back, 6]]
- say: "pull red 2 inches toward me"
  scene: toys
  means: [[shifted, red, front, 5]]
- say: "nudge yellow forward"
  scene: toys
  means: [[shifted, yellow, front]]
- say: "move red and blue to the back"
  scene: toys
  means: [[area, red, back], [area, blue, back]]
- say: "put red in the middle and blue next to it"
  scene: toys
  means: [[area, red, middle], [beside, blue, red]]
- say: "green goes in front of purple"
  scene: toys
  means: [[side, green, front, purple]]
- say: "put blue left of yellow"
  scene: toys
  means: [[side, blue, left, yellow]]
- say: "build a tower of 3 in the middle"
  scene: toys
  means: [[tower, 3]]
- say: "put two blocks on red"
  scene: toys
  means: [[tower, 3]]
- say: "line up green, red and blue along the front"
  scene: toys
  means: [[row, green, red, blue], [area, red, front]]
- say: "put red, green, blue and yellow in a ring"
  scene: toys
  means: [[circle]]
- say: "spell dog vertically"
  scene: toys
  means: [[spells, DOG]]
- say: "flip green over, then put it on blue"
  scene: toys
  means: [[upside_down, green], ["on", green, blue]]
- say: "turn red left by 45 degrees"
  scene: toys
  means: [[turned, red, 45]]
- say: "spin purple around"
  scene: toys
  means: [[turned, purple, 180]]
- say: "turn red so the B faces me"
  scene: toys
  means: [[shows, red, B]]
- say: "make the yellow block show Z"
  scene: toys
  means: [[shows, yellow, Z]]
- say: "take red and blue and swap them"
  scene: toys
  means: [[swapped, red, blue]]
- say: "swap them"
  scene: toys
  after: ["put red on blue"]
  means: [["on", blue, red], [on_table, red]]
- say: "swap red and green"
  scene: toys
  after: ["put red on blue"]
  means: [["on", green, blue], [on_table, red]]
- say: "flip it over"
  scene: toys
  after: ["put red on blue"]
  means: [[upside_down, red]]
- say: "move the tower to the left side"
  scene: toys
  after: ["put red on blue"]
  means: [[area, blue, left], ["on", red, blue]]
- say: "put green next to it"
  scene: toys
  after: ["put red on blue"]
  means: [[beside, green, blue]]
- say: "knock it down"
  scene: toys
  after: ["stack red, green and blue"]
  means: [[no_towers]]
- say: "reverse the tower"
  scene: toys
  after: ["stack red, green and blue"]
  means: [["on", green, blue], ["on", red, green]]
- say: "undo"
  scene: toys
  after: ["stack red, green and blue"]
  means: [[undone]]
- say: "put it back"
  scene: toys
  after: ["stack red, green and blue", "take the tower apart"]
  means: [[undone]]
- say: "undo that"
  scene: toys
  after: ["turn green upside down"]
  means: [[undone]]
- say: "turn it back"
  scene: toys
  after: ["rotate red 90 degrees clockwise"]
  means: [[undone]]
- say: "go back"
  scene: toys
  after: ["swap red and green"]
  means: [[undone]]
- say: "put it back where it was"
  scene: toys
  after: ["move red 8 cm to the right"]
  means: [[undone]]
- say: "undo"
  scene: toys
  after: ["spell CAT"]
  means: [[undone]]
- say: "take it apart"
  scene: toys
  after: ["build a pyramid"]
  means: [[no_towers]]
- say: "now put it on green"
  scene: toys
  after: ["pick up red"]
  means: [["on", red, green]]
- say: "put the cube and the ball in the box"
  scene: tableware
  means: [[in, red, purple], [in, green, purple]]
- say: "put everything in the box"
  scene: tableware
  means: [[in, red, purple], [in, green, purple], [in, blue, purple]]
- say: "ball in the bowl, cube in the box"
  scene: tableware
  means: [[in, green, yellow], [in, red, purple]]
- say: "swap the ball and the cube"
  scene: tableware
  means: [[swapped, green, red]]
- say: "move the ball 5 cm to the left"
  scene: tableware
  means: [[shifted, green, left, 5]]
- say: "push the cylinder to the right a bit"
  scene: tableware
  means: [[shifted, blue, right]]
- say: "move the bowl to the middle"
  scene: tableware
  means: [[area, yellow, middle]]
- say: "put the cube on top of the cylinder"
  scene: tableware
  means: [["on", red, blue]]
- say: "put the ball to the left of the box"
  scene: tableware
  means: [[side, green, left, purple]]
- say: "the ball too"
  scene: tableware
  after: ["put the cube in the bowl"]
  means: [[in, green, yellow], [in, red, yellow]]
- say: "undo"
  scene: tableware
  after: ["put the cube in the bowl"]
  means: [[undone]]
- say: "move it from the bowl to the box"
  scene: tableware
  after: ["put the cube in the bowl"]
  means: [[in, red, purple]]
- say: "put it back"
  scene: tableware
  after: ["put the ball in the box", "take it out"]
  means: [[in, green, purple]]
- say: "empty the box"
  scene: tableware
  after: ["put the cube and the cylinder in the box"]
  means: [[out_of, red, purple], [out_of, blue, purple]]
- say: "ok, put it down"
  scene: toys
  after: ["pick up red"]
  means: [[on_table, red]]
