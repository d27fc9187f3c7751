- say: "pick up the blue block and place it on the red block"
  scene: toys
  means: [["on", blue, red]]
- say: "stack yellow on green"
  scene: toys
  means: [["on", yellow, green]]
- say: "i want the red one on top of the purple one"
  scene: toys
  means: [["on", red, purple]]
- say: "put the purple blok on top of blue"
  scene: toys
  means: [["on", purple, blue]]
- say: "Please set the C cube on the D cube."
  scene: toys
  means: [["on", red, yellow]]
- say: "build the tallest tower you can"
  scene: toys
  means: [[tower, 5]]
- say: "stack up three of the cubes"
  scene: toys
  means: [[tower, 3]]
- say: "make a tower with green on the bottom, purple in the middle and blue on top"
  scene: toys
  means: [["on", purple, green], ["on", blue, purple]]
- say: "take down the tower"
  scene: toys
  after: ["stack blue, purple and yellow"]
  means: [[no_towers]]
- say: "remove the red block from the blue block"
  scene: toys
  after: ["put red on blue"]
  means: [[on_table, red]]
- say: "put all the blocks back on the table"
  scene: toys
  after: ["stack green, red and purple"]
  means: [[no_towers]]
- say: "put the yellow cube in the middle"
  scene: toys
  after: ["move yellow to the right"]
  means: [[area, yellow, middle]]
- say: "move red to the front right corner of the table"
  scene: toys
  means: [[area, red, front right]]
- say: "can you move the green block all the way to the left"
  scene: toys
  after: ["move green to the right"]
  means: [[area, green, left]]
- say: "shift the blue cube left by 5cm"
  scene: toys
  means: [[shifted, blue, left, 5]]
- say: "push purple a little to the right"
  scene: toys
  means: [[shifted, purple, right]]
- say: "slide the yellow block left a litle"
  scene: toys
  means: [[shifted, yellow, left]]
- say: "move the green one beside the purple one"
  scene: toys
  means: [[beside, green, purple]]
- say: "put red directly to the left of yellow"
  scene: toys
  means: [[side, red, left, yellow]]
- say: "flip the purple cube over"
  scene: toys
  means: [[upside_down, purple]]
- say: "turn green 45 degrees counterclockwise"
  scene: toys
  means: [[turned, green, 45]]
- say: "rotate the red block"
  scene: toys
  means: [[turned, red]]
- say: "make the red block show the star"
  scene: toys
  means: [[shows, red, star]]
- say: "find the letter W and turn it face up"
  scene: toys
  means: [[shows, any, W]]
- say: "spell the word dog"
  scene: toys
  means: [[spells, DOG]]
- say: "use the blocks to spell CODE"
  scene: toys
  means: [[spells, CODE]]
- say: "write hi"
  scene: toys
  means: [[spells, HI]]
- say: "put red, green and blue in a row"
  scene: toys
  means: [[row, red, green, blue]]
- say: "make a circle out of the blocks"
  scene: toys
  means: [[circle]]
- say: "can you make a little pyramd"
  scene: toys
  means: [[pyramid]]
- say: "swap the positions of purple and red"
  scene: toys
  means: [[swapped, purple, red]]
- say: "lift up the yellow cube"
  scene: toys
  means: [[lifted, yellow]]
- say: "never mind, put it back where it was"
  scene: toys
  after: ["move blue to the right"]
  means: [[undone]]
- say: "add the purple one on top"
  scene: toys
  after: ["stack red, green and blue"]
  means: [["on", purple, blue], [tower, 4]]
- say: "ok now unstack them"
  scene: toys
  after: ["put yellow on red"]
  means: [[no_towers]]
- say: "sorry i meant on green"
  scene: toys
  after: ["put red on blue"]
  means: [["on", red, green]]
- say: "put blue next to it"
  scene: toys
  after: ["move purple to the front"]
  means: [[beside, blue, purple]]
- say: "move it back to the right a bit"
  scene: toys
  after: ["move red to the left"]
  means: [[shifted, red, right]]
- say: "put green on blue then put red on green"
  scene: toys
  means: [["on", green, blue], ["on", red, green]]
- say: "move yellow to the left side and blue to the right side"
  scene: toys
  means: [[area, yellow, left], [area, blue, right]]
- say: "flip yellow upside down and then stack purple on top of it"
  scene: toys
  means: [[upside_down, yellow], ["on", purple, yellow]]
- say: "put the red cube in the back right corner and pick up the green one"
  scene: toys
  means: [[area, red, back right], [lifted, green]]
- say: "place the cube inside the bowl"
  scene: tableware
  means: [[in, red, yellow]]
- say: "ball in the box please"
  scene: tableware
  means: [[in, green, purple]]
- say: "put the blue thing into the yellow bwl"
  scene: tableware
  means: [[in, blue, yellow]]
- say: "get the ball out of the box"
  scene: tableware
  after: ["put the ball in the box"]
  means: [[out_of, green, purple]]
- say: "move the cube from the bowl to the box"
  scene: tableware
  after: ["put the cube in the bowl"]
  means: [[in, red, purple]]
- say: "take it back out"
  scene: tableware
  after: ["put the cylinder in the box"]
  means: [[out_of, blue, purple]]
- say: "put the ball in the bowl and the cube in the box"
  scene: tableware
  means: [[in, green, yellow], [in, red, purple]]
- say: "stack the cylinder on the cube"
  scene: tableware
  means: [["on", blue, red]]
