- say: "put the green block on top of the yellow one"
  scene: toys
  means: [["on", green, yellow]]
- say: "purple on red"
  scene: toys
  means: [["on", purple, red]]
- say: "can you stack the blue cube onto the green cube?"
  scene: toys
  means: [["on", blue, green]]
- say: "put the yelow block on the purple block"
  scene: toys
  means: [["on", yellow, purple]]
- say: "place the A block on the T block"
  scene: toys
  means: [["on", blue, green]]
- say: "stack all the blocks"
  scene: toys
  means: [[tower, 5]]
- say: "build a tower four blocks high"
  scene: toys
  means: [[tower, 4]]
- say: "make a stack with blue at the bottom, then yellow, then red"
  scene: toys
  means: [["on", yellow, blue], ["on", red, yellow]]
- say: "unstack the blocks"
  scene: toys
  after: ["stack red, green and blue"]
  means: [[no_towers]]
- say: "take purple off of green"
  scene: toys
  after: ["put purple on green"]
  means: [[on_table, purple]]
- say: "put the top block back down on the table"
  scene: toys
  after: ["stack yellow, blue and red"]
  means: [[on_table, red], ["on", blue, yellow]]
- say: "move the blue block to the center of the table"
  scene: toys
  after: ["move blue to the left"]
  means: [[area, blue, middle]]
- say: "put green in the back left corner"
  scene: toys
  means: [[area, green, back left]]
- say: "bring the purple one over to the right side please"
  scene: toys
  after: ["move purple to the left"]
  means: [[area, purple, right]]
- say: "move red 10 cm to the right"
  scene: toys
  means: [[shifted, red, right, 10]]
- say: "push the green block to the left"
  scene: toys
  means: [[shifted, green, left]]
- say: "nudge blue slightly to the rigt"
  scene: toys
  means: [[shifted, blue, right]]
- say: "put yellow next to red"
  scene: toys
  means: [[beside, yellow, red]]
- say: "place the purple cube just behind the blue one"
  scene: toys
  means: [[side, purple, behind, blue]]
- say: "flip the red block upside down"
  scene: toys
  means: [[upside_down, red]]
- say: "rotate the blue block 90 degrees clockwise"
  scene: toys
  means: [[turned, blue, -90]]
- say: "tip yellow onto its side"
  scene: toys
  means: [[tipped, yellow]]
- say: "show me the heart"
  scene: toys
  means: [[shows, any, heart]]
- say: "turn the green cube so the K is facing up"
  scene: toys
  means: [[shows, green, K]]
- say: "spell cat"
  scene: toys
  means: [[spells, CAT]]
- say: "can you write the word \"love\" with the blocks"
  scene: toys
  means: [[spells, LOVE]]
- say: "spel out BUS"
  scene: toys
  means: [[spells, BUS]]
- say: "line up all the blocks"
  scene: toys
  means: [[row, red, blue, green, yellow, purple]]
- say: "arrange the cubes in a circle"
  scene: toys
  means: [[circle]]
- say: "build a pyramid"
  scene: toys
  means: [[pyramid]]
- say: "switch the blue and yellow blocks"
  scene: toys
  means: [[swapped, blue, yellow]]
- say: "pick up the red block"
  scene: toys
  means: [[lifted, red]]
- say: "oops, undo that"
  scene: toys
  after: ["put green on purple"]
  means: [[undone]]
- say: "now put yellow on top of that"
  scene: toys
  after: ["put red on blue"]
  means: [["on", yellow, red], ["on", red, blue]]
- say: "take it off again"
  scene: toys
  after: ["put blue on yellow"]
  means: [[on_table, blue]]
- say: "actually move it to the right side instead"
  scene: toys
  after: ["move green to the left"]
  means: [[area, green, right]]
- say: "do the same with purple"
  scene: toys
  after: ["move red to the back"]
  means: [[area, purple, back]]
- say: "now turn it upside down"
  scene: toys
  after: ["move yellow to the middle"]
  means: [[upside_down, yellow]]
- say: "put red on green and blue on yellow"
  scene: toys
  means: [["on", red, green], ["on", blue, yellow]]
- say: "move purple to the middle, then stack green on it"
  scene: toys
  means: [[area, purple, middle], ["on", green, purple]]
- say: "turn blue upside down and put it in the front right corner"
  scene: toys
  means: [[upside_down, blue], [area, blue, front right]]
- say: "take green off the tower and put yellow on purple"
  scene: toys
  after: ["stack red, blue and green"]
  means: [[on_table, green], ["on", yellow, purple]]
- say: "put the ball in the bowl"
  scene: tableware
  means: [[in, green, yellow]]
- say: "drop the red cube into the purple box"
  scene: tableware
  means: [[in, red, purple]]
- say: "put the cylnder in the box"
  scene: tableware
  means: [[in, blue, purple]]
- say: "take the cube out of the bowl"
  scene: tableware
  after: ["put the cube in the bowl"]
  means: [[out_of, red, yellow]]
- say: "empty the box"
  scene: tableware
  after: ["put the ball in the box"]
  means: [[out_of, green, purple]]
- say: "no, put it in the box"
  scene: tableware
  after: ["put the ball in the bowl"]
  means: [[in, green, purple]]
- say: "move the cylinder next to the bowl"
  scene: tableware
  means: [[beside, blue, yellow]]
- say: "could you lift the green ball"
  scene: tableware
  means: [[lifted, green]]
